/* QEMU's mps2-an386, whose PSRAM stands in for external flash. */
MEMORY
{
  FLASH    : ORIGIN = 0x00000000, LENGTH = 4M
  RAM      : ORIGIN = 0x20000000, LENGTH = 512K
  EXTERNAL : ORIGIN = 0x21000000, LENGTH = 16M
}

ENTRY(reset)

SECTIONS
{
  .vectors : { LONG(ORIGIN(RAM) + LENGTH(RAM)) KEEP(*(.vectors)) } > FLASH
  .text    : { *(.text .text.*) *(.rodata .rodata.*) } > FLASH
  .weights : { *(.weights) } > EXTERNAL
  .bss     : { bss_start = .; *(.bss .bss.*) bss_end = .; } > RAM
  .data    : { *(.data .data.*) } > RAM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

ASSERT(SIZEOF(.data) == 0, "board.c gives no static a first value")
