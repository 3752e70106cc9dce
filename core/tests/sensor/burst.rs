use embedded_hal::i2c::{self, NoAcknowledgeSource};
use embedded_hal::spi::{self, Operation, SpiDevice};
use embedded_hal_mock::eh1::i2c::{Mock as I2cMock, Transaction as I2cStep};
use embedded_hal_mock::eh1::spi::{Mock as SpiMock, Transaction as SpiStep};
use tensorlet::sensor::{Burst, Encoding, Format, ReadError, Window};
use tensorlet::{Array, Array2};

const ADDRESS: u8 = 0x19;
const FORMAT: Format<2> = Format::new(Encoding::I16Le).scale(0.25);
const FIFO: Burst<2> = Burst::new(&[0xA8], FORMAT);
const BYTES: [u8; 8] = [4, 0, 0xFE, 0xFF, 0, 1, 0, 0x80];
const FRAMES: [[f32; 2]; 2] = [[1.0, -0.5], [64.0, -8192.0]];

fn fifo_gives(bytes: &[u8]) -> I2cStep {
    I2cStep::write_read(ADDRESS, vec![0xA8], bytes.to_vec())
}

fn selected(steps: impl IntoIterator<Item = SpiStep<u8>>) -> SpiMock<u8> {
    let (start, end) = ([SpiStep::transaction_start()], [SpiStep::transaction_end()]);
    SpiMock::new(&start.into_iter().chain(steps).chain(end).collect::<Vec<_>>())
}

/// Fails after it has written over the buffer, which the SPI mock cannot do.
struct OverrunDevice;

impl spi::ErrorType for OverrunDevice {
    type Error = spi::ErrorKind;
}

impl SpiDevice for OverrunDevice {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Self::Error> {
        if let [_, Operation::Read(bytes)] = operations {
            bytes.fill(0x55);
        }
        Err(spi::ErrorKind::Overrun)
    }
}

#[test]
fn i2c_reads_just_the_frames_asked_for_in_one_transaction() {
    let mut bus = I2cMock::new(&[fifo_gives(&BYTES[..4]), fifo_gives(&BYTES)]);
    let (mut buffer, mut output) = ([0; 64], Array2::<f32, 2, 2>::zeros());
    assert!(FIFO.read_i2c(&mut bus, ADDRESS, &mut buffer, 1).unwrap().eq([FRAMES[0]]));
    FIFO.read_i2c_into(&mut bus, ADDRESS, &mut buffer, &mut output).unwrap();
    assert_eq!(output.into_inner(), FRAMES);
    bus.done();
}

#[test]
fn spi_keeps_the_device_selected_from_command_to_last_byte() {
    let with_dummy_byte = Burst::new(&[0xA6, 0], FORMAT);
    let mut device = selected([SpiStep::write_vec(vec![0xA6, 0]), SpiStep::read_vec(BYTES.to_vec())]);
    let mut by_channel = Array2::<f32, 2, 2>::zeros();
    with_dummy_byte
        .read_spi_into(&mut device, &mut [0; 8], &mut by_channel.view_mut().transpose_mut())
        .unwrap();
    assert_eq!(by_channel, Array::new([[1.0, 64.0], [-0.5, -8192.0]]));
    device.done();
}

#[test]
fn dummy_bytes_are_read_and_dropped() {
    const BURST: Burst<2> = FIFO.skip(2);
    let (sent, mut buffer) = ([&[0x55; 2], &BYTES[..]].concat(), [0; BURST.buffer_bytes(2)]);
    let mut bus = I2cMock::new(&[fifo_gives(&sent)]);
    assert!(BURST.read_i2c(&mut bus, ADDRESS, &mut buffer, 2).unwrap().eq(FRAMES));
    assert_eq!(BURST.read_i2c(&mut bus, ADDRESS, &mut [], 0).unwrap().len(), 0);
    let refusal = BURST.read_i2c(&mut bus, ADDRESS, &mut [0; 8], 2).unwrap_err();
    assert_eq!(refusal.to_string(), "burst: the buffer has length 8 but needs 10");
    bus.done();

    let mut device = selected([SpiStep::write_vec(vec![0xA8]), SpiStep::read_vec(sent)]);
    assert!(BURST.read_spi(&mut device, &mut buffer, 2).unwrap().eq(FRAMES));
    device.done();
}

#[test]
fn an_empty_command_is_not_sent() {
    let burst = Burst::new(&[], FORMAT);
    let mut bus = I2cMock::new(&[I2cStep::read(ADDRESS, BYTES.to_vec())]);
    assert!(burst.read_i2c(&mut bus, ADDRESS, &mut [0; 8], 2).unwrap().eq(FRAMES));
    bus.done();
    let mut device = selected([SpiStep::read_vec(BYTES.to_vec())]);
    assert!(burst.read_spi(&mut device, &mut [0; 8], 2).unwrap().eq(FRAMES));
    device.done();
}

#[test]
fn an_empty_fifo_and_a_refusal_leave_the_bus_alone() {
    let (mut bus, mut device) = (I2cMock::new(&[]), SpiMock::new(&[]));
    let (mut buffer, mut wide) = ([0; 8], Array2::<f32, 1, 3>::zeros());
    assert_eq!(FIFO.read_i2c(&mut bus, ADDRESS, &mut buffer, 0).unwrap().len(), 0);
    assert_eq!(FIFO.read_spi(&mut device, &mut buffer, 0).unwrap().len(), 0);

    let misplaced = Burst::new(&[0xA8], FORMAT.positions(4, [0, 3]));
    let refusals = [
        FIFO.read_i2c(&mut bus, ADDRESS, &mut buffer, 3).unwrap_err().to_string(),
        misplaced.read_spi(&mut device, &mut buffer, 1).unwrap_err().to_string(),
        FIFO.read_i2c_into(&mut bus, ADDRESS, &mut buffer, &mut wide).unwrap_err().to_string(),
        FIFO.read_spi_into(&mut device, &mut buffer, &mut wide).unwrap_err().to_string(),
    ];
    let expected = [
        "burst: the buffer has length 8 but needs 12",
        "burst: a frame has length 4 but needs 5",
        "burst: output has shape [1, 3] but must have [1, 2]",
        "burst: output has shape [1, 3] but must have [1, 2]",
    ];
    assert_eq!(refusals, expected);
    assert!(matches!(FIFO.read_spi(&mut device, &mut buffer, usize::MAX), Err(ReadError::Refused(_))));
    bus.done();
    device.done();
}

#[test]
fn a_bus_error_comes_back_typed_and_leaves_the_window_whole() {
    let nack = i2c::ErrorKind::NoAcknowledge(NoAcknowledgeSource::Data);
    let mut bus =
        I2cMock::new(&[fifo_gives(&BYTES), fifo_gives(&[0x55; 4]).with_error(nack), fifo_gives(&BYTES[..4])]);
    let (mut buffer, mut window) = ([0; 8], Window::<f32, 3, 2, 1>::new());
    let outcomes = [2, 1, 1].map(|frames| {
        let read = FIFO.read_i2c(&mut bus, ADDRESS, &mut buffer, frames);
        (read.map(|frames| window.extend(frames)), window.frames_until_due())
    });
    assert_eq!(outcomes, [(Ok(()), 1), (Err(ReadError::Bus(nack)), 1), (Ok(()), 0)]);
    assert!(window.take().unwrap().frames().eq([FRAMES[0], FRAMES[1], FRAMES[0]]));
    bus.done();
}

#[test]
fn a_transfer_that_fails_halfway_leaves_the_tensor_whole() {
    let (mut buffer, mut output) = ([0; 8], Array::new(FRAMES));
    let error = FIFO.read_spi_into(&mut OverrunDevice, &mut buffer, &mut output).unwrap_err();
    assert_eq!(error, ReadError::Bus(spi::ErrorKind::Overrun));
    assert_eq!(error.to_string(), "burst: the bus failed with Overrun");
    assert_eq!((buffer, output.into_inner()), ([0x55; 8], FRAMES));
}
