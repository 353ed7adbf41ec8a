// Muon, as in optim/muon.py, for a stack of matrices of one shape. cuBLAS does its products
// between these kernels. blockIdx.x is the matrix; in the flat buffers they lie `step` apart.

// A block to a matrix: its momentum, and the look one step ahead, scaled to length 1 in x.
KERNEL look_ahead(real* x, float* gradients, float* means, int size, int step,
                  const float* verdict, float momentum) {
  Verdict now(verdict);
  x += int64(blockIdx.x) * size;
  gradients += int64(blockIdx.x) * step;
  means += int64(blockIdx.x) * step;

  float squares = 0;
#pragma unroll 8
  for (int i = thread(); i < size; i += THREADS) {
    float gradient = gradients[i] * now.factor;
    float mean = momentum * means[i] + (1 - momentum) * gradient;
    if (!now.skips()) means[i] = mean;
    float ahead = gradients[i] = momentum * mean + (1 - momentum) * gradient;
    squares += ahead * ahead;
  }
  float inverse_length = 1 / (sqrtf(block_sum(squares)) + 1e-15f);  // fainter ones square to 0
#pragma unroll 8
  for (int i = thread(); i < size; i += THREADS) {
    x[i] = gradients[i] * inverse_length;
    gradients[i] = 0;  // for the next step to add to
  }
}

// Overwrites S = XXᵀ with a + bS + cS², so that one more product finishes a Newton-Schulz round.
//
// The first round divides X by the root of a bound on its largest s², √Σs⁴ = √trace(S²). That is
// done here, to the coefficients. Its floor keeps them within fp16 when X is all zeros.
KERNEL polynomial(real* square, const float* __restrict__ fourth, int side,
                  float a, float b, float c, bool is_first) {
  square += int64(blockIdx.x) * side * side;
  fourth += int64(blockIdx.x) * side * side;
  if (is_first) {
    float trace = 0;
    for (int i = thread(); i < side; i += THREADS) trace += fourth[i * side + i];
    float bound = fmaxf(sqrtf(block_sum(trace)), 1e-6f), root = sqrtf(bound);
    a /= root;
    b /= root * bound;
    c /= root * bound * bound;
  }
  for (int i = blockIdx.y * THREADS + thread(); i < side * side; i += gridDim.y * THREADS) {
    square[i] = (i % (side + 1) == 0 ? a : 0.0f) + b * float(square[i]) + c * fourth[i];
  }
}

// x is now roughly UVᵀ, and `stretch` gives it the size of one of Adam's directions.
KERNEL descend(float* weights, const real* __restrict__ x, int size, int step,
               const float* verdict, float decay, float stretch) {
  Verdict now(verdict);
  if (now.skips()) return;
  x += int64(blockIdx.x) * size;
  weights += int64(blockIdx.x) * step;
  for (int i = blockIdx.y * THREADS + thread(); i < size; i += gridDim.y * THREADS) {
    weights[i] = weights[i] * (1 - now.rate * decay) - now.rate * stretch * float(x[i]);
  }
}
