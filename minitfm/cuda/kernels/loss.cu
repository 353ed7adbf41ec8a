// Cross-entropy with label smoothing, as in ops/loss.py. For logits z over V tokens:
//
//     loss = ln Σᵢ exp(zᵢ) − (1 − ε)·z[target] − ε·mean(z)        ∂loss/∂z = softmax(z) − q
//
// The logits are the largest array in a step, so these kernels are limited by memory. A block takes
// a row, and each thread moves four at a time; `step`, from row to row, is padded to allow that.
// They are float in every precision: GPT-2's lie near −100, where bf16 would move in steps of 0.5.

// A target of −100 is left out, as one under the mask is. Any other that is no id gives NaN.
__device__ inline bool is_scored(const int64* targets, const bool* mask, int64 row) {
  return targets[row] != -100 && (!mask || mask[row]);
}

KERNEL row_losses(float* losses, float* log_totals, const float* logits, const int64* targets,
                  int vocab_size, int step, float smoothing) {
  int64 row = blockIdx.x;
  const float* z = logits + row * step;

  // One pass finds both the largest logit and Σ exp(z − largest): whenever the largest rises, the
  // total so far shrinks to match (Milakov and Gimelshein 2018).
  float largest = LOWEST, total = 0, sum = 0;
#pragma unroll 2
  for (int first = 4 * thread(); first < vocab_size; first += 4 * THREADS) {
    Four<float> values = four(z, first);
    float before = largest;
    for (int i = 0; i < 4; i++) {
      if (first + i < vocab_size) sum += values.at[i];
      else values.at[i] = MINUS_INFINITY;
      largest = fmaxf(largest, values.at[i]);
    }
    total *= __expf(before - largest);
    for (float value : values.at) total += __expf(value - largest);
  }
  float row_largest = block_max(largest);
  float log_total = row_largest + logf(block_sum(total * __expf(largest - row_largest)));
  float mean = block_sum(sum) / vocab_size;
  if (thread() == 0) {
    uint64 target = targets[row];
    float wanted = target < vocab_size ? z[target] : NOT_A_NUMBER;
    losses[row] = log_total - (1 - smoothing) * wanted - (smoothing ? smoothing * mean : 0.0f);
    log_totals[row] = log_total;
  }
}

// One block. `token_weight` is each real token's weight in the mean.
KERNEL mean_loss(float* loss, float* token_weight, const float* losses, const int64* targets,
                 const bool* mask, int rows) {
  float sum = 0, count = 0;
#pragma unroll 4
  for (int row = thread(); row < rows; row += THREADS) {
    bool is_real = is_scored(targets, mask, row);
    sum += is_real ? losses[row] : 0.0f;
    count += is_real;
  }
  sum = block_sum(sum);
  count = fmaxf(block_sum(count), 1.0f);
  if (thread() == 0) {
    *loss = sum / count;
    *token_weight = 1 / count;
  }
}

// When `real` is float, `dlogits` may be the same memory as `logits`.
KERNEL loss_backward(real* dlogits, const float* logits, const float* dloss, const float* token_weight,
                     const float* log_totals, const int64* targets, const bool* mask,
                     int vocab_size, int step, float smoothing) {
  int64 row = blockIdx.x;
  float weight = is_scored(targets, mask, row) ? *dloss * *token_weight : 0.0f;
  float log_total = log_totals[row], uniform = smoothing / vocab_size;
  int target = targets[row];
#pragma unroll 2
  for (int first = 4 * thread(); first < vocab_size; first += 4 * THREADS) {
    Four<float> z = four(logits, row * step + first);
    Four<real> dz;
    for (int i = 0; i < 4; i++) {
      float p = __expf(z.at[i] - log_total);
      float q = uniform + (first + i == target ? 1 - smoothing : 0.0f);
      dz.at[i] = first + i < vocab_size ? (p - q) * weight : 0.0f;
    }
    four(dlogits, row * step + first) = dz;
  }
}
