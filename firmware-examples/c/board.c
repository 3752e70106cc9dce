/* Start-up for QEMU's mps2-an386, and output through semihosting. */

#include "board.h"

#include <stdint.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18 };
enum { EXIT_IN_ERROR = 0x20023, EXIT_NORMALLY = 0x20026 };

extern char bss_start[], bss_end[];
int main(void);

static void semihost(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) {
    semihost(SYS_WRITE0, (uintptr_t)text);
}

void print_bytes(const char *label, const void *bytes, size_t count) {
    static const char hex[] = "0123456789abcdef";
    print(label);
    for (const uint8_t *byte = bytes; count > 0; count--, byte++) {
        print((char[]){hex[*byte >> 4], hex[*byte & 15], '\0'});
    }
    print("\n");
}

void reset(void) {
#ifdef __ARM_FP
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    for (char *byte = bss_start; byte != bss_end; byte++) {
        *byte = 0;
    }
    semihost(SYS_EXIT, main() == 0 ? EXIT_NORMALLY : EXIT_IN_ERROR);
}

static void fault(void) {
    print("the processor faulted\n");
    semihost(SYS_EXIT, EXIT_IN_ERROR);
}

/* Reset, NMI and HardFault. The linker script puts the stack pointer before them. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {reset, fault, fault};
