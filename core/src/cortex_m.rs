//! What the kernels need of a Cortex-M's system registers. An emulator forgives much that a chip does not.

/// Sets up a Cortex-M for the kernels. Call it first in `main`, and on each core that runs them.
///
/// - It allows unaligned loads, which some chips, such as the XMC4000, trap after reset.
/// - It turns on the FPU and the vector extension if this build may use them. `cortex-m-rt` does so only for `-eabihf`.
/// - It turns on the loop cache of an Armv8.1-M core, without which each turn of a loop costs a branch.
///
/// It does nothing in an unprivileged thread, which cannot reach those registers, nor on a Cortex-M0 or
/// M23 or any other processor, which need none of this.
///
/// ```
/// tensorlet::prepare_core();
/// ```
#[inline]
pub fn prepare_core() {
    #[cfg(mainline)]
    if let Some(system) = mainline::System::if_privileged() {
        system.prepare();
    }
}

/// Whether the kernels' unaligned accesses are known to fault at `address`. They do in Device memory, which
/// an STM32F7's SDRAM is until the MPU says otherwise.
#[inline]
pub fn traps_unaligned_access(address: *const u8) -> bool {
    #[cfg(mainline)]
    if let Some(system) = mainline::System::if_privileged() {
        return cfg!(unaligned_loads)
            && system.traps_in_default_device_memory()
            && matches!(address.addr(), 0x4000_0000..0x6000_0000 | 0xA000_0000..);
    }
    _ = address;
    false
}

/// Armv7-M, and Armv8-M with the Main Extension.
#[cfg(mainline)]
mod mainline {
    use core::arch::asm;

    const CPUID: *mut u32 = 0xE000_ED00_usize as _;
    const CCR: *mut u32 = 0xE000_ED14_usize as _;
    const CPACR: *mut u32 = 0xE000_ED88_usize as _;
    const MPU_CTRL: *mut u32 = 0xE000_ED94_usize as _;

    const CONTROL_NPRIV: u32 = 1;
    const CCR_UNALIGN_TRP: u32 = 1 << 3;
    const CCR_LOB: u32 = 1 << 19;
    /// Full access to coprocessors 10 and 11. A core without them ignores it.
    const CPACR_FPU_AND_VECTORS: u32 = 0xF << 20;
    const MPU_CTRL_ENABLE: u32 = 1;
    /// A Cortex-M4 splits an unaligned access in any memory.
    const CORTEX_M4_PART_NUMBER: u32 = 0xC24;

    /// Proof that this code may access the System Control Space.
    pub(super) struct System(());

    impl System {
        #[inline]
        pub(super) fn if_privileged() -> Option<Self> {
            let (exception, control): (u32, u32);
            // SAFETY: any code may read these two registers.
            unsafe {
                asm!("mrs {}, IPSR", "mrs {}, CONTROL", out(reg) exception, out(reg) control, options(nostack, preserves_flags));
            }
            (exception != 0 || control & CONTROL_NPRIV == 0).then_some(Self(()))
        }

        #[inline]
        pub(super) fn prepare(&self) {
            let loop_cache = if cfg!(loop_cache) { CCR_LOB } else { 0 };
            // SAFETY: every mainline core has these registers, and this code is privileged. Each change only
            // allows what would fault or be slow. The barriers make the next instruction see them.
            unsafe {
                CCR.write_volatile(CCR.read_volatile() & !CCR_UNALIGN_TRP | loop_cache);
                if cfg!(coprocessor) {
                    CPACR.write_volatile(CPACR.read_volatile() | CPACR_FPU_AND_VECTORS);
                }
                asm!("dsb", "isb", options(nostack, preserves_flags));
            }
        }

        /// With the MPU on, its regions decide, and whoever set them has chosen.
        #[inline]
        pub(super) fn traps_in_default_device_memory(&self) -> bool {
            // SAFETY: this code is privileged, and reading these changes nothing. With no MPU, its register is 0.
            let (id, mpu) = unsafe { (CPUID.read_volatile(), MPU_CTRL.read_volatile()) };
            mpu & MPU_CTRL_ENABLE == 0 && id >> 4 & 0xFFF != CORTEX_M4_PART_NUMBER
        }
    }
}
