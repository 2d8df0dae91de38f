// One explicit step of the heat equation. The border keeps its temperature.
kernel void heat(global const float *now, global float *next, int n, float rate)
{
    int x = get_global_id(0), y = get_global_id(1);
    int i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
        next[i] = now[i];
        return;
    }
    next[i] = now[i] + rate * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4.0f * now[i]);
}
