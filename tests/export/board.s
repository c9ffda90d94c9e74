@ Starts a program on a Cortex-M4, and talks to the emulator by semihosting.
  .syntax unified
  .thumb

  .section .vectors, "a"
  .word stack_top, reset
  .rept 5
  .word fault
  .endr

  .text
  .thumb_func
reset:
  ldr r0, =0xe000ed88   @ CPACR: turns on the FPU.
  ldr r1, =0xf << 20
  str r1, [r0]
  dsb
  isb
  ldr r0, =stack_floor  @ Paints the stack, so that its use can be measured.
  ldr r1, =0x5a5a5a5a
1:
  str r1, [r0], #4
  cmp sp, r0
  bne 1b
  bl main
  ldr r1, =0x20026      @ ADP_Stopped_ApplicationExit
  b stop

  .thumb_func
fault:
  ldr r1, =0x20023      @ ADP_Stopped_RunTimeErrorUnknown
stop:
  movs r0, #0x18        @ SYS_EXIT
  bkpt 0xab

  .global print
  .thumb_func
print:
  mov r1, r0
  movs r0, #0x04        @ SYS_WRITE0
  bkpt 0xab
  bx lr

  .global stack_pointer
  .thumb_func
stack_pointer:
  mov r0, sp
  bx lr

  .section .rodata
  .balign 4
  .global samples, samples_end
samples:
  .incbin "samples.bin"
samples_end:
