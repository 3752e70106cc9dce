/* A QEMU plugin that counts what runs between two addresses.
 *
 * Its arguments are begin=HEX, end=HEX and out=FILE. At `end` it writes the misses of the code cache and of the
 * data cache on one line, and then "address size runs by_two by_four misaligned" for each instruction that ran. The two in the
 * middle count the runs after which the next instruction was that many bytes on. */

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qemu.h"

/* QEMU 9 dropped version 1 of the interface. What this plugin uses is the same in version 2. */
int qemu_plugin_version = QEMU_MAJOR < 9 ? 1 : 2;

struct site {
    uint64_t address, size, runs, by_two, by_four, misaligned;
};

/* A slot for each halfword of a board's 4 MB of code, and as many again for a boot ROM to probe into. */
enum { SLOTS = 1 << 22 };
static struct site sites[SLOTS], *previous;
static size_t first_slot = SLOTS, last_slot;
static uint64_t begin, end;
static bool is_counting;
static FILE *out;

/* An STM32L4's flash caches: least recently used, with no prefetch. Flash is what lies below Arm's SRAM region. */
enum { LINE_BYTES = 16, CODE_LINES = 64, DATA_LINES = 8, SRAM = 0x20000000 };
struct cache {
    int lines;
    /* Numbered from 1, so that 0 is an empty line. */
    uint64_t recent[CODE_LINES], misses;
};
static struct cache code_cache = {.lines = CODE_LINES}, data_cache = {.lines = DATA_LINES};

static void touch(struct cache *cache, uint64_t address, uint64_t size) {
    if (address >= SRAM) return;
    for (uint64_t line = address / LINE_BYTES + 1; line <= (address + size - 1) / LINE_BYTES + 1; line++) {
        int age = 0;
        while (age < cache->lines && cache->recent[age] != line) age++;
        if (age == cache->lines) age--, cache->misses++;
        memmove(cache->recent + 1, cache->recent, age * sizeof line);
        cache->recent[0] = line;
    }
}

static struct site *site_at(uint64_t address, uint64_t size) {
    size_t slot = address / 2 % SLOTS;
    while (sites[slot].size && sites[slot].address != address) slot = (slot + 1) % SLOTS;
    if (slot < first_slot) first_slot = slot;
    if (slot > last_slot) last_slot = slot;
    sites[slot].address = address;
    sites[slot].size = size;
    return &sites[slot];
}

static void write_counts(void) {
    fprintf(out, "%" PRIu64 " %" PRIu64 "\n", code_cache.misses, data_cache.misses);
    for (struct site *s = sites + first_slot; s <= sites + last_slot; s++) {
        if (!s->runs) continue;
        fprintf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", s->address, s->size,
                s->runs, s->by_two, s->by_four, s->misaligned);
    }
    fflush(out);
}

static void on_instruction(unsigned cpu, void *data) {
    struct site *site = data;
    is_counting |= site->address == begin;
    if (!is_counting) return;
    if (previous) {
        previous->by_two += site->address == previous->address + 2;
        previous->by_four += site->address == previous->address + 4;
    }
    if (site->address == end) {
        is_counting = false;
        write_counts();
        return;
    }
    site->runs++;
    touch(&code_cache, site->address, site->size);
    previous = site;
}

/* A misaligned access takes one more bus transfer, or two for a word at an odd address. */
static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data) {
    if (!is_counting) return;
    struct site *site = data;
    unsigned size = 1u << qemu_plugin_mem_size_shift(info);
    touch(&data_cache, address, size);
    uint64_t skew = address % (size < 4 ? size : 4);
    if (skew) site->misaligned += size >= 4 && skew % 2 ? 2 : 1;
}

static void on_translation(uint64_t plugin, Block *block) {
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        Instruction *insn = qemu_plugin_tb_get_insn(block, i);
        struct site *site = site_at(qemu_plugin_insn_vaddr(insn), qemu_plugin_insn_size(insn));
        qemu_plugin_register_vcpu_insn_exec_cb(insn, on_instruction, NO_REGISTERS, site);
        qemu_plugin_register_vcpu_mem_cb(insn, on_access, NO_REGISTERS, LOADS_AND_STORES, site);
    }
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
    for (int i = 0; i < argc; i++) {
        sscanf(argv[i], "begin=%" SCNx64, &begin);
        sscanf(argv[i], "end=%" SCNx64, &end);
        if (!strncmp(argv[i], "out=", 4) && !(out = fopen(argv[i] + 4, "w"))) return 1;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    return 0;
}
