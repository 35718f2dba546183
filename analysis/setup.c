#include "analysis/setup.h"

const char *const setup_target_names[] = {[TARGET_CPU] = "cpu", [TARGET_CUDA] = "cuda"};
const char *const setup_gemm_names[] = {[GEMM_NATIVE] = "native", [GEMM_OPENBLAS] = "openblas"};
const char *const setup_adamw_names[] = {[ADAMW_FUSED] = "fused", [ADAMW_FORLOOP] = "forloop"};
