// What the programs that prove a library share. They report as prove_tensorflow.py does: a fact a line.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSize = 8, kCells = kSize * kSize };
static FILE* report;

static void begin(char** argv, const char* title, const char* version, float* left, float* right) {
  // TensorFlow says in its log which instruction sets it does not use.
  setenv("TF_CPP_MIN_LOG_LEVEL", "0", 1);
  report = fopen(argv[1], "a");
  setvbuf(report, NULL, _IOLBF, 0);
  fprintf(report, "[\"build\", {\"name\": \"%s %s\"}]\n", title, version);
  for (int cell = 0; cell < kCells; ++cell) {
    left[cell] = cell % 7 - 3;
    right[cell] = cell % 5 - 2;
  }
}

// `result` should be `left` times the transpose of `right`. The numbers are small integers, so TF32 is exact too.
static void check(const char* device, const float* left, const float* right, const float* result, const char* error) {
  int wrong = 0;
  for (int cell = 0; !error && cell < kCells; ++cell) {
    float sum = 0;
    for (int k = 0; k < kSize; ++k) sum += left[cell / kSize * kSize + k] * right[cell % kSize * kSize + k];
    wrong += !(fabsf(sum - result[cell]) < 1e-3f);
  }
  if (error) fprintf(stderr, "%s\n", error);
  fprintf(report, "[\"device\", \"%s\"]\n", device);
  fprintf(report, "[\"checks\", {\"name\": \"matmul\", \"device\": \"%s\", \"computed\": %s, ", device,
          error ? "false" : "true");
  fprintf(report, "\"status\": \"%s\", \"detail\": \"%s\"}]\n", error || wrong ? "failed" : "passed",
          error ? "it did not run" : wrong ? "wrong numbers" : "exact");
}

static int finish(void) { return fputs("[\"finished\", true]\n", report) < 0; }
