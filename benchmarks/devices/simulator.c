/* Runs "program" on a simulated ATmega328P, and prints each row's cycles and bytes of stack. */
#include <stdio.h>
#include <stdlib.h>

#include <sim_avr.h>
#include <sim_elf.h>
#include <sim_io.h>

enum { GPIOR0 = 0x3e, GPIOR1 = 0x4a, GPIOR2 = 0x4b };
static FILE *in, *out;
static avr_cycle_count_t began;
static int top, lowest;

static int stack_pointer(avr_t *avr) { return avr->data[R_SPL] | avr->data[R_SPH] << 8; }

static uint8_t next_byte(avr_t *avr, avr_io_addr_t address, void *unused) {
  const int byte = fgetc(in);
  if (byte == EOF) exit(0);
  return byte;
}

static void write_byte(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused) {
  fputc(byte, out);
}

static void mark(avr_t *avr, avr_io_addr_t address, uint8_t what, void *unused) {
  if (what == 2) exit(0);
  if (what) printf("%llu %d\n", (unsigned long long)(avr->cycle - began), top - lowest);
  began = avr->cycle;
  top = lowest = stack_pointer(avr);
}

static void silence(avr_t *avr, const int level, const char *format, va_list arguments) {}

int main(void) {
  static elf_firmware_t firmware;
  avr_global_logger_set(silence);
  in = fopen("in", "rb"), out = fopen("out", "wb");
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  if (elf_read_firmware("program", &firmware) || avr_init(avr)) return 1;
  avr_load_firmware(avr, &firmware);
  avr_register_io_read(avr, GPIOR0, next_byte, NULL);
  avr_register_io_write(avr, GPIOR1, write_byte, NULL);
  avr_register_io_write(avr, GPIOR2, mark, NULL);
  for (int state = cpu_Running, recent[3] = {0}; state != cpu_Crashed && state != cpu_Done;) {
    state = avr_run(avr);
    /* The pointer's two bytes are set two instructions apart, and mean nothing in between. */
    recent[2] = recent[1], recent[1] = recent[0], recent[0] = stack_pointer(avr);
    if (recent[0] < lowest && recent[0] == recent[1] && recent[1] == recent[2]) lowest = recent[0];
  }
  return 1;
}
