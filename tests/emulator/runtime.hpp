// Plays a CUDA grid on one CPU thread. Each CUDA thread is a coroutine that runs until it reaches a
// barrier or a warp exchange. Blocks, warps and lanes go in a shuffled order, and a warp runs as far
// ahead as it can, so a missing barrier usually changes the result.

#define _XOPEN_SOURCE 700
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __shared__

struct Dim { unsigned x; };
static Dim threadIdx, blockIdx, gridDim;
double shared_cells[48 * 1024 / 8 + 8];

namespace emulator {

enum Stop { READY, AT_EXCHANGE, AT_BARRIER, DONE };

struct Thread {
    jmp_buf resume;
    std::vector<char> stack;
    Stop stop;
    int line;
    uint64_t offered;
};

static Thread threads[1024];
static uint64_t exchanged[1024];
static jmp_buf scheduler;
static std::function<void()> body;

__attribute__((noinline)) static void pause(Stop stop, int line) {
    Thread& self = threads[threadIdx.x];
    self.stop = stop, self.line = line;
    if (!_setjmp(self.resume)) _longjmp(scheduler, 1);
}

static void serve() {
    for (;;) body(), pause(DONE, 0);
}

__attribute__((noinline)) static void resume(unsigned number) {
    Thread& thread = threads[threadIdx.x = number];
    if (_setjmp(scheduler)) return;
    if (!thread.stack.empty()) _longjmp(thread.resume, 1);
    thread.stack.resize(64 * 1024);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = thread.stack.data(), context.uc_stack.ss_size = thread.stack.size();
    makecontext(&context, serve, 0);
    setcontext(&context);
}

static bool agree(unsigned first, unsigned count) {
    return std::all_of(threads + first, threads + first + count, [&](const Thread& thread) {
        return thread.stop == threads[first].stop && thread.line == threads[first].line;
    });
}

static std::vector<unsigned> shuffled(unsigned count, std::mt19937& random) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return order;
}

static const char* run_block(unsigned size, std::mt19937& random) {
    const std::vector<unsigned> lanes = shuffled(32, random);
    do {
        for (unsigned warp : shuffled(size / 32, random)) {
            const unsigned first = warp * 32;
            do {
                for (unsigned lane : lanes) resume(first + lane);
                if (!agree(first, 32)) return "the lanes of a warp diverge at a barrier or exchange";
                for (unsigned i = first; i < first + 32; ++i) exchanged[i] = threads[i].offered;
            } while (threads[first].stop == AT_EXCHANGE);
        }
        if (!agree(0, size)) return "the warps of a block diverge at a barrier";
    } while (threads[0].stop != DONE);
    return nullptr;
}

static const char* run_grid(unsigned blocks, unsigned size, unsigned shared_bytes, unsigned seed) {
    std::mt19937 random(seed);
    unsigned char* shared = reinterpret_cast<unsigned char*>(shared_cells);
    gridDim.x = blocks;
    for (unsigned block : shuffled(blocks, random)) {
        blockIdx.x = block;
        std::memset(shared, 0xFF, shared_bytes + 64);
        if (const char* fault = run_block(size, random)) {
            for (Thread& thread : threads) thread.stack.clear();
            return fault;
        }
        for (unsigned i = shared_bytes; i < shared_bytes + 64; ++i)
            if (shared[i] != 0xFF) return "a write past the end of shared memory";
    }
    return nullptr;
}

template <class To, class From> To bits_as(From from) {
    To to{};
    std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
    return to;
}

// Offer a value to the warp, and get the address of the values of its lanes.
template <class T> const uint64_t* exchange(T value, int line) {
    threads[threadIdx.x].offered = bits_as<uint64_t>(value);
    pause(AT_EXCHANGE, line);
    return exchanged + threadIdx.x / 32 * 32;
}

template <class T> T shuffle(T value, unsigned from, int line) {
    const uint64_t* lanes = exchange(value, line);
    return from < 32 ? bits_as<T>(lanes[from]) : value;
}

static inline unsigned ballot(bool vote, int line) {
    const uint64_t* lanes = exchange<uint64_t>(vote, line);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; ++lane) votes |= unsigned(lanes[lane]) << lane;
    return votes;
}

// A type as NumPy names it, with a star for a pointer.
template <class T> std::string type_name() {
    if constexpr (std::is_pointer_v<T>) return "*" + type_name<std::remove_cv_t<std::remove_pointer_t<T>>>();
    else {
        const char* kind = std::is_same_v<T, bool> ? "b" : std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
        return kind + std::to_string(sizeof(T));
    }
}

template <class... Arguments> const char* signature(void (*)(Arguments...)) {
    static const std::string text = (std::string() + ... + (type_name<Arguments>() + " "));
    return text.c_str();
}

template <class... Arguments, size_t... Places>
void call(void (*kernel)(Arguments...), const uint64_t* cells, std::index_sequence<Places...>) {
    kernel(bits_as<Arguments>(cells[Places])...);
}

template <class... Arguments> void call(void (*kernel)(Arguments...), const uint64_t* cells) {
    call(kernel, cells, std::index_sequence_for<Arguments...>());
}

template <class T, class Update> T atomic(T* cell, Update update) {
    const T old = *cell;
    *cell = update(old);
    return old;
}

}  // namespace emulator

// The intrinsics that kernels may use. Masks must be full.
#define __syncthreads() emulator::pause(emulator::AT_BARRIER, __LINE__)
#define __syncwarp() emulator::exchange(0, __LINE__)
#define __shfl_sync(mask, value, lane) emulator::shuffle(value, lane, __LINE__)
#define __shfl_down_sync(mask, value, by) emulator::shuffle(value, threadIdx.x % 32 + (by), __LINE__)
#define __ballot_sync(mask, vote) emulator::ballot(vote, __LINE__)
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffsll __builtin_ffsll
#define __longlong_as_double emulator::bits_as<double, long long>
#define __double_as_longlong emulator::bits_as<long long, double>

template <class T> T atomicAdd(T* cell, T by) { return emulator::atomic(cell, [&](T old) { return old + by; }); }
template <class T> T atomicOr(T* cell, T by) { return emulator::atomic(cell, [&](T old) { return old | by; }); }
template <class T> T atomicExch(T* cell, T by) { return emulator::atomic(cell, [&](T) { return by; }); }
template <class T> T atomicCAS(T* cell, T expected, T by) {
    return emulator::atomic(cell, [&](T old) { return old == expected ? by : old; });
}

#define EXPORT(number, ...)                                                                         \
    extern "C" const char* signature##number() { return emulator::signature(__VA_ARGS__); }         \
    extern "C" const char* launch##number(int blocks, int size, int shared, int seed, uint64_t* cells) { \
        emulator::body = [cells] { emulator::call(__VA_ARGS__, cells); };                           \
        return emulator::run_grid(blocks, size, shared, seed);                                      \
    }
