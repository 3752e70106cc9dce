/* Runs a model in an unprivileged thread, on a core that traps unaligned accesses after reset. */

#include "board.h"
#include "model.h"

#define VTOR (*(volatile uintptr_t *)0xE000ED08)
#define CCR (*(volatile uint32_t *)0xE000ED14)
#define UNALIGN_TRP (1u << 3)
/* Where an STM32F7 has its SDRAM. */
#define DEVICE_MEMORY ((void *)0xC0000000)

enum { HARD_FAULT = 3, SUPERVISOR_CALL = 11 };

static const uint8_t input[] = {INPUT_BYTES};
static model_arena arena;
static model_model model;
__attribute__((aligned(1024))) static uintptr_t vectors[16];

static void set_control(uint32_t is_unprivileged) {
    uint32_t control;
    __asm__ volatile("mrs %0, control" : "=r"(control));
    __asm__ volatile("msr control, %0\n isb" ::"r"((control & ~1u) | is_unprivileged) : "memory");
}

/* QEMU takes semihosting only from privileged code. */
static void regain_privilege(void) {
    set_control(0);
}

int main(void) {
    vectors[HARD_FAULT] = ((volatile uintptr_t *)VTOR)[HARD_FAULT];
    vectors[SUPERVISOR_CALL] = (uintptr_t)regain_privilege;
    VTOR = (uintptr_t)vectors;
    CCR |= UNALIGN_TRP;
    if (model_init(&model, DEVICE_MEMORY, sizeof arena) || (CCR & UNALIGN_TRP)) {
        return 1;
    }

    set_control(1);
    bool is_ready = model_init(&model, &arena, sizeof arena);
    volatile uint8_t *bytes = (uint8_t *)model_input(&model);
    for (size_t i = 0; i < sizeof input; i++) {
        bytes[i] = input[i];
    }
    model_run(&model);
    __asm__ volatile("svc 0" ::: "memory");
    print_bytes("output=", model_output(&model), MODEL_OUTPUT_LENGTH * sizeof(float));
    return !is_ready;
}
