/* What the plugins use of QEMU's interface, since distributions ship no header for it. */

#include <stddef.h>
#include <stdint.h>

typedef struct qemu_plugin_tb Block;
typedef struct qemu_plugin_insn Instruction;
typedef void OnInstruction(unsigned cpu, void *data);
typedef void OnAccess(unsigned cpu, uint32_t access, uint64_t address, void *data);
enum { NO_REGISTERS = 0, LOADS_AND_STORES = 3 };

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t, Block *));
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction *, OnInstruction *, int registers, void *data);
void qemu_plugin_register_vcpu_mem_cb(Instruction *, OnAccess *, int registers, int directions, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const Block *);
Instruction *qemu_plugin_tb_get_insn(const Block *, size_t index);
uint64_t qemu_plugin_insn_vaddr(const Instruction *);
size_t qemu_plugin_insn_size(const Instruction *);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
