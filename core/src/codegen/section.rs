//! The linker section of a model's weights.

/// Puts a model's weights in a linker section, so that generated code needs no `unsafe` of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! weights_in_section {
    ($section:literal, static $name:ident: Arena<$bytes:literal> = $weights:expr;) => {
        const _: () = ::core::assert!($crate::codegen::can_hold_weights($section));
        // SAFETY: they are bytes that are only read, in no section that is known to be run or left unloaded.
        // Whoever names a section has the linker script load it as data.
        #[unsafe(link_section = $section)]
        static $name: $crate::Arena<$bytes> = $weights;
    };
}

/// Start-up code calls what these sections hold, or does not load it.
const SPECIAL_SECTIONS: &[&str] = &[
    ".init",
    ".fini",
    ".preinit_array",
    ".init_array",
    ".fini_array",
    ".ctors",
    ".dtors",
    ".vector_table",
    ".isr_vector",
    ".bss",
    ".sbss",
    ".uninit",
    ".noinit",
    ".tdata",
    ".tbss",
    ".CRT",
    "__DATA,__mod_init_func",
    "__DATA,__mod_term_func",
];

/// Whether `section` is neither a special one nor a part of one, such as `.bss.x`.
pub const fn can_hold_weights(section: &str) -> bool {
    let mut others = SPECIAL_SECTIONS;
    while let [special, rest @ ..] = others {
        if let Some((start, [] | [b'.' | b'$' | b',', ..])) =
            section.as_bytes().split_at_checked(special.len())
            && start.eq_ignore_ascii_case(special.as_bytes())
        {
            return false;
        }
        others = rest;
    }
    true
}
