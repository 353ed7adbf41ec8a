// From gradients to new weights, for all the model's parameters at once: they lie end to end in one
// buffer. These kernels are limited by memory, so each thread moves four numbers at a time.
//
// fp16 holds nothing above 65,504 and rounds whatever is under 3e-8 to zero. So its backward pass
// starts from the loss times a scale, which is divided out here (Micikevicius et al. 2018).
// `scaling` is the scale and two counts, or null in a precision that has no need of it.

enum Scaling { SCALE, STEPS_AT_THIS_SCALE, STEPS_SKIPPED };

#define FOR_OWN_FOURS                                                       \
  for (int64 i = 4 * (int64(blockIdx.x) * THREADS + thread()); i < count;   \
       i += 4 * int64(gridDim.x) * THREADS)

// The copy of the weights that products read.
KERNEL round_weights(real* rounded, const float* weights, int64 count) {
  FOR_OWN_FOURS {
    Four<float> exact = four(weights, i);
    Four<real> result;
    for (int j = 0; j < 4; j++) result.at[j] = exact.at[j];
    four(rounded, i) = result;
  }
}

// One thread. A micro-batch's loss is a mean over its tokens; the totals are sums over the step's.
KERNEL begin_backward(float* dloss, float* total_loss, const float* loss, const float* tokens,
                      const float* scaling) {
  if (thread() > 0) return;
  *total_loss += *loss * *tokens;
  *dloss = *tokens * (scaling ? scaling[SCALE] : 1.0f);
}

// Each block's share of Σ gradient². No atomics: ranks must agree on the total to the last bit.
KERNEL sum_squares(float* partial_sums, const float* gradients, int64 count) {
  float sum = 0;
  FOR_OWN_FOURS {
    Four<float> gradient = four(gradients, i);
    for (float g : gradient.at) sum += g * g;
  }
  sum = block_sum(sum);
  if (thread() == 0) partial_sums[blockIdx.x] = sum;
}

// An overflow halves the scale, and a long calm doubles it. At a scale of 1 the fault is the model's.
__device__ inline bool blames_the_scale(float* scaling, bool overflowed, int calm) {
  bool blamed = overflowed && scaling[SCALE] > 1;
  scaling[STEPS_AT_THIS_SCALE] += 1;
  if (blamed || scaling[STEPS_AT_THIS_SCALE] >= calm) {
    scaling[SCALE] = blamed ? scaling[SCALE] / 2 : fminf(scaling[SCALE] * 2, 1 << 24);
    scaling[STEPS_AT_THIS_SCALE] = 0;
  }
  scaling[STEPS_SKIPPED] += blamed;
  return blamed;
}

// One block makes the decisions that Python is not there to make, and posts them as a Verdict.
// It leaves the loss and the gradient's length at the address in `report_at`.
KERNEL judge(float* verdict, float* scaling, float* total_loss,
             const float* partial_sums, int partials,
             const float* rate, const float* step, const float* tokens, const uint64* report_at,
             float clip, float forget1, float forget2, int calm, float skipped_mark) {
  float squares = 0;
  for (int b = thread(); b < partials; b += THREADS) squares += partial_sums[b];
  squares = block_sum(squares);
  if (thread() > 0) return;

  float to_mean = 1 / (*tokens * (scaling ? scaling[SCALE] : 1.0f));
  float norm = sqrtf(squares) * to_mean;
  float shrink = 0 < clip && clip < norm ? clip / norm : 1.0f;
  float t = *step - (scaling ? scaling[STEPS_SKIPPED] : 0.0f);  // Adam counts those that it took
  verdict[0] = isfinite(norm) ? to_mean * shrink : 0.0f;
  verdict[1] = *rate;
  verdict[2] = -1 / expm1f(t * log1pf(-forget1));  // 1 / (1 − βᵗ), where forget = 1 − β
  verdict[3] = -1 / expm1f(t * log1pf(-forget2));

  float* report = reinterpret_cast<float*>(*report_at);
  report[0] = *total_loss / *tokens;
  report[1] = scaling && blames_the_scale(scaling, !isfinite(norm), calm) ? skipped_mark : norm;
  *total_loss = 0;
}

// Adam, as in optim/optimizers.py, or with no `means` plain descent. The first `decaying`
// weights are those of matrices. It leaves the gradient at zero for the next step to add to.
KERNEL adam_or_sgd(float* weights, float* gradients, float* means, float* mean_squares,
                   int64 count, int64 decaying, const float* verdict,
                   float decay, float forget1, float forget2, float epsilon) {
  Verdict now(verdict);
  FOR_OWN_FOURS {
    Four<float> direction = four(gradients, i);
    four(gradients, i) = {};
    if (now.skips()) continue;
    for (float& g : direction.at) g *= now.factor;

    if (means) {
      Four<float> mean = four(means, i), square = four(mean_squares, i);
      for (int j = 0; j < 4; j++) {
        float g = direction.at[j];
        mean.at[j] += forget1 * (g - mean.at[j]);
        square.at[j] += forget2 * (g * g - square.at[j]);
        direction.at[j] = mean.at[j] * now.unbias1 / (sqrtf(square.at[j] * now.unbias2) + epsilon);
      }
      four(means, i) = mean;
      four(mean_squares, i) = square;
    }
    Four<float> weight = four(weights, i);
    float kept = i < decaying ? 1 - now.rate * decay : 1.0f;
    for (int j = 0; j < 4; j++) weight.at[j] = weight.at[j] * kept - now.rate * direction.at[j];
    four(weights, i) = weight;
  }
}
