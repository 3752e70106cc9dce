//! Reads frames over an embedded-hal bus.

use core::fmt;

use embedded_hal::i2c::{AddressMode, I2c};
use embedded_hal::spi::{Operation, SpiDevice};

use super::{Format, Frames, check_shape};
use crate::{Error, ErrorKind, Host, StorageMut, Tensor};

const OP: &str = "burst";

/// One bus transaction that gives frames: one from a run of registers, or many from a FIFO.
///
/// The bytes land in a buffer of yours, and are decoded only once all have come. So a read that fails
/// changes no tensor and no window, and one that is refused does not touch the bus.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Burst<'a, const CHANNELS: usize> {
    command: &'a [u8],
    skipped_bytes: usize,
    format: Format<CHANNELS>,
}

impl<'a, const CHANNELS: usize> Burst<'a, CHANNELS> {
    /// `command` is sent first, as it is: the register's address, with any read or auto-increment bits that
    /// the data sheet asks for. It is empty for a device that only talks. For dummy bytes use
    /// [`skip`](Self::skip): on I2C, whatever follows the address is written to the register.
    pub const fn new(command: &'a [u8], format: Format<CHANNELS>) -> Self {
        Self { command, skipped_bytes: 0, format }
    }

    /// Drops this many bytes from the start of each read, such as the dummy bytes of Bosch's BMI3 family: two
    /// on I2C, and one on SPI. The buffer needs room for them too.
    #[must_use]
    pub const fn skip(self, bytes: usize) -> Self {
        Self { skipped_bytes: bytes, ..self }
    }

    /// How long a buffer must be for a read of `frames` frames.
    pub const fn buffer_bytes(&self, frames: usize) -> usize {
        frames.saturating_mul(self.format.frame_bytes()).saturating_add(self.skipped_bytes)
    }

    /// Reads `frames` frames from the device at `address`, with a repeated start after the command. For none, it
    /// leaves the bus alone. A 7-bit address is a `u8` without the read bit, and a 10-bit one a `u16`.
    ///
    /// # Errors
    /// If the bus fails, `buffer` is too short, or the format is not valid.
    pub fn read_i2c<'b, A: AddressMode, B: I2c<A>>(
        &self,
        bus: &mut B,
        address: A,
        buffer: &'b mut [u8],
        frames: usize,
    ) -> Result<Frames<'b, CHANNELS>, ReadError<B::Error>> {
        // With no command, `write_read` would still address the device to write.
        self.read(buffer, frames, |bytes| match self.command {
            [] => bus.read(address, bytes),
            command => bus.write_read(address, command, bytes),
        })
    }

    /// Reads `frames` frames, with the device selected throughout. For none, it leaves the bus alone.
    /// What arrives during the command is dropped, and what goes out during the read is the HAL's choice.
    ///
    /// # Errors
    /// As [`read_i2c`](Self::read_i2c).
    pub fn read_spi<'b, D: SpiDevice>(
        &self,
        device: &mut D,
        buffer: &'b mut [u8],
        frames: usize,
    ) -> Result<Frames<'b, CHANNELS>, ReadError<D::Error>> {
        self.read(buffer, frames, |bytes| match self.command {
            [] => device.read(bytes),
            command => device.transaction(&mut [Operation::Write(command), Operation::Read(bytes)]),
        })
    }

    /// Reads a frame into each row of `output`, which may have any strides.
    ///
    /// # Errors
    /// As [`read_i2c`](Self::read_i2c), or if `output` does not have `CHANNELS` columns.
    pub fn read_i2c_into<A: AddressMode, B: I2c<A>>(
        &self,
        bus: &mut B,
        address: A,
        buffer: &mut [u8],
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Host>, 2>,
    ) -> Result<(), ReadError<B::Error>> {
        Ok(self.read_i2c(bus, address, buffer, Self::rows(output.dims())?)?.write_to(output)?)
    }

    /// Reads a frame into each row of `output`, which may have any strides.
    ///
    /// # Errors
    /// As [`read_i2c_into`](Self::read_i2c_into).
    pub fn read_spi_into<D: SpiDevice>(
        &self,
        device: &mut D,
        buffer: &mut [u8],
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Host>, 2>,
    ) -> Result<(), ReadError<D::Error>> {
        Ok(self.read_spi(device, buffer, Self::rows(output.dims())?)?.write_to(output)?)
    }

    fn rows(dims @ [rows, _]: [usize; 2]) -> Result<usize, Error> {
        check_shape(OP, dims, [rows, CHANNELS]).map(|()| rows)
    }

    /// Every check comes before `transfer`, since reading a FIFO empties it.
    fn read<'b, E>(
        &self,
        buffer: &'b mut [u8],
        frames: usize,
        transfer: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Frames<'b, CHANNELS>, ReadError<E>> {
        self.format.check(OP)?;
        if frames == 0 {
            return Ok(self.format.decode(&[])?);
        }
        let (len, needed) = (buffer.len(), self.buffer_bytes(frames));
        let too_short = Error::new(OP, ErrorKind::TooShort { what: "the buffer", len, needed });
        let bytes = buffer.get_mut(..needed).ok_or(too_short)?;
        transfer(bytes).map_err(ReadError::Bus)?;
        Ok(self.format.decode(bytes.get(self.skipped_bytes..).unwrap_or_default())?)
    }
}

/// Why a [`Burst`] gave no frames.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ReadError<E> {
    /// The bus failed, with its own error. A FIFO may have lost the frames that it had sent by then.
    Bus(E),
    /// The arguments do not fit one another. The bus was not touched.
    Refused(Error),
}

impl<E> From<Error> for ReadError<E> {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl<E: fmt::Debug> fmt::Display for ReadError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bus(error) => write!(f, "{OP}: the bus failed with {error:?}"),
            Self::Refused(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug> core::error::Error for ReadError<E> {}
