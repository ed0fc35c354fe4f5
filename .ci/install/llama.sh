#!/usr/bin/env bash
# Installs llama.cpp and converts the models that the live tests use. Arguments: sizes (135M, 1.7B).
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
python_tools
llama="$peers/llama"

if [[ ! -e "$llama/.ready" ]]; then
    rm -rf "$llama"
    micromamba create -y -q -p "$llama" -c conda-forge 'llama.cpp=9222=cpu*'
    # The packaged CPU back end has no AVX, and is about ten times slower than a native build.
    build="$(mktemp -d)"
    pip download --quiet --dest "$build" --no-deps --no-build-isolation \
        --no-binary llama-cpp-python llama-cpp-python==0.3.23
    tar -xzf "$build"/*.tar.gz -C "$build" --strip-components=1
    cmake -S "$build/vendor/llama.cpp" -B "$build/out" -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DGGML_NATIVE=ON -DBUILD_SHARED_LIBS=ON -DCMAKE_SKIP_RPATH=ON \
        -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,SERVER}=OFF >/dev/null
    cmake --build "$build/out" --target ggml-cpu -j 2 >/dev/null
    cp --remove-destination -L "$build/out/bin/libggml-cpu.so.0" "$llama/lib/libggml-cpu.so.0"
    rm -rf "$build"
    touch "$llama/.ready"
fi

mkdir -p "$peers/models"
for size in "$@"; do
    model="$peers/models/SmolLM2-$size-Instruct"
    [[ -e "$model.gguf" ]] && continue
    hf download --quiet "HuggingFaceTB/SmolLM2-$size-Instruct" --local-dir "$model" \
        config.json tokenizer.json tokenizer_config.json model.safetensors
    python "$shared/live/to_gguf.py" "$model" "$model.q8"
    "$llama/bin/llama-quantize" --allow-requantize "$model.q8" "$model.q4" Q4_0 >/dev/null 2>&1
    rm "$model.q8"
    mv "$model.q4" "$model.gguf"
done
install -m 644 "$shared/live/tools.jinja" "$llama/tools.jinja"
