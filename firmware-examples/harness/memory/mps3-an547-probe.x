/* The `probe` image holds every routine, which the code memory is too small for. */
SECTIONS
{
  .routines : { *(.text.*tensorlet*) } > WEIGHTS
}
