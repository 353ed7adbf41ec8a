// RoPE, as in ops/rotary.py: (a, b) → (a cos − b sin, a sin + b cos). A warp takes a token.
//
// `cosines` and `sines` are [time, d_head / 2]. Backward is the same turn with a `direction` of −1.

KERNEL rotate(real* __restrict__ y, const real* __restrict__ x,
              const float* __restrict__ cosines, const float* __restrict__ sines,
              int tokens, int time, int width, int d_head, float direction) {
  int token = blockIdx.x * WARPS + warp(), pairs = d_head / 2;
  if (token >= tokens) return;
  for (int pair = lane(); pair < width / 2; pair += LANES) {
    int angle = token % time * pairs + pair % pairs;
    float cosine = cosines[angle], sine = sines[angle] * direction;
    int64 first = int64(token) * width + pair / pairs * d_head + pair % pairs;
    float a = x[first], b = x[first + pairs];
    y[first] = a * cosine - b * sine;
    y[first + pairs] = a * sine + b * cosine;
  }
}
