/* Reads rows of features from the file "in", and writes the outputs for each to "out". */
#include <stddef.h>

#include "model.h"

#if defined(__AVR__) /* simulator.c stands behind these three registers. */
#include <avr/io.h>
static void begin(void) {}
static int get(void *to, size_t size) {
  for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = GPIOR0;
  return 1;
}
static void put(const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) GPIOR1 = ((const uint8_t *)from)[i];
}
#define MARK(what) __asm__ volatile("" ::: "memory"); GPIOR2 = (what); __asm__ volatile("" ::: "memory")

#elif defined(__arm__) /* Files through semihosting. */
static int files[2];
static int call(int operation, const void *arguments) {
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}
static void begin(void) {
  files[0] = call(1, (int[]){(int)"in", 1, 2});
  files[1] = call(1, (int[]){(int)"out", 5, 3});
}
static int get(void *to, size_t size) { return !call(6, (int[]){files[0], (int)to, (int)size}); }
static void put(const void *from, size_t size) { call(5, (int[]){files[1], (int)from, (int)size}); }
#define MARK(what)
int main(void);
extern char data_start[], data_end[], data_source[];
static void reset(void) {
  for (int i = 0; data_start + i != data_end; i++) data_start[i] = data_source[i];
  main();
  call(0x18, (void *)0x20026);
}
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20004000, reset};

#else
#include <stdio.h>
static FILE *in, *out;
static void begin(void) { in = fopen("in", "rb"), out = fopen("out", "wb"); }
static int get(void *to, size_t size) { return fread(to, size, 1, in) == 1; }
static void put(const void *from, size_t size) { fwrite(from, size, 1, out); }
#define MARK(what)
#endif

#ifdef PUSH
model_input_t features[MODEL_NUM_CHANNELS];
#else
model_input_t features[MODEL_NUM_FEATURES];
#endif
model_output_t outputs[MODEL_NUM_OUTPUTS];
#if defined(POLICY) || defined(PUSH)
model_state_t state;
#endif
uint8_t has_answer = 1;

/* Not inlined, so that all of its stack is taken between the marks. */
__attribute__((noinline)) void answer(void) {
#if defined(WITHOUT_MODEL)
  __asm__ volatile("");
#elif defined(MEASURE_SELF_TEST)
  outputs[0] = (model_output_t)model_self_test();
#elif defined(PUSH)
  if ((has_answer = (uint8_t)model_push(&state, features))) memcpy(outputs, state.outputs, sizeof outputs);
#elif defined(POLICY)
  model_step(&state, features, outputs);
#else
  model_outputs(features, outputs);
#endif
}

int main(void) {
  begin();
#if defined(SELF_TEST) && !defined(WITHOUT_MODEL)
  if (!model_self_test()) {
    MARK(2);
    return 0;
  }
#endif
#if (defined(POLICY) || defined(PUSH)) && !defined(WITHOUT_MODEL)
  model_reset(&state);
#endif
  while (get(features, sizeof features)) {
    MARK(0);
    answer();
    MARK(1);
    if (has_answer) put(outputs, sizeof outputs);
  }
  return 0;
}
