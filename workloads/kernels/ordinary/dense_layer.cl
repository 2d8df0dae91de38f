// A layer of a neural network with the GELU activation, for a batch of samples.
float gelu(float x)
{
    return 0.5f * x * (1.0f + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}

kernel void dense_layer(global const float *samples, global const float *weights, global const float *biases,
                        global float *out, int inputs)
{
    int neuron = get_global_id(0), sample = get_global_id(1);
    int neurons = get_global_size(0);
    float sum = biases[neuron];
    for (int k = 0; k < inputs; k++)
        sum += samples[sample * inputs + k] * weights[k * neurons + neuron];
    out[sample * neurons + neuron] = gelu(sum);
}
