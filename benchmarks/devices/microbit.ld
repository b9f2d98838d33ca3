/* The nRF51 of QEMU's microbit, which is a Cortex-M0. Its RAM starts as zeros. */
MEMORY { flash : ORIGIN = 0, LENGTH = 256K  ram : ORIGIN = 0x20000000, LENGTH = 16K }
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  data_source = LOADADDR(.data);
  .bss : { *(.bss*) *(COMMON) } > ram
}
