/* A QEMU plugin that ends the run at a misaligned access by Helium or the FPU. A chip faults there, and
 * QEMU does not. It counts the accesses that it has checked on standard error. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "qemu.h"

/* Later versions of the interface give an instruction's bytes in another way. */
int qemu_plugin_version = 1;
const void *qemu_plugin_insn_data(const Instruction *);

static uint64_t checked;

/* Each element is an access of its own. A word's alignment is the most that any needs. */
static void check(unsigned cpu, uint32_t access, uint64_t address, void *instruction) {
    unsigned bytes = 1u << qemu_plugin_mem_size_shift(access);
    checked++;
    if (address % (bytes < 4 ? bytes : 4) != 0) {
        fprintf(stderr, "the instruction at %p accesses %u bytes at 0x%" PRIx64 "\n", instruction, bytes, address);
        _Exit(1);
    }
}

static void watch(uint64_t plugin, Block *block) {
    for (size_t index = 0; index < qemu_plugin_tb_n_insns(block); index++) {
        Instruction *instruction = qemu_plugin_tb_get_insn(block, index);
        const uint8_t *encoding = qemu_plugin_insn_data(instruction);
        /* A coprocessor's loads and stores start with the bits 111x110. */
        if ((encoding[1] & 0xEE) == 0xEC) {
            void *address = (void *)(uintptr_t)qemu_plugin_insn_vaddr(instruction);
            qemu_plugin_register_vcpu_mem_cb(instruction, check, NO_REGISTERS, LOADS_AND_STORES, address);
        }
    }
}

static void report(uint64_t plugin, void *data) {
    fprintf(stderr, "aligned=%" PRIu64 "\n", checked);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
    qemu_plugin_register_atexit_cb(plugin, report, NULL);
    return 0;
}
