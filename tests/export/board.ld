/* Arm's MPS2 board with a Cortex-M4 (AN386), of whose RAM a program gets only 16 KB. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 16000
}

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  /* The emulator loads it straight into RAM. */
  .data : { *(.data*) } > ram
  .bss : { *(.bss*) *(COMMON) . = ALIGN(4); stack_floor = .; } > ram
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
