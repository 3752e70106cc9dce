MEMORY
{
  FLASH   : ORIGIN = 0x10000000, LENGTH = 512K
  WEIGHTS : ORIGIN = 0x21000000, LENGTH = 4M
  RAM     : ORIGIN = 0x30000000, LENGTH = 512K
}

/* The code memory is too small for large models, or for the test suite, its messages and `Reference` beside every kernel,
   and the RAM for the suite's guarded slots. */
SECTIONS
{
  .weights : { *(.rodata.*layers*CONSTANTS*) } > WEIGHTS
  .suite : { *(.text.*tensorlet_suite* .text.*4core3fmt* .text.*reference..Reference*) } > WEIGHTS
  .guarded (NOLOAD) : { *(.bss.*GUARDED_SLOTS*) } > WEIGHTS
}
