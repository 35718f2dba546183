// The class index that a loss skips: PyTorch's ignore_index. CUDA kernels include this file too.
#pragma once

enum { IGNORED_TARGET = -100 };
