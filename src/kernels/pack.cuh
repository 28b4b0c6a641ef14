/* As many reals as one 16-byte load brings. */
#pragma once

template <class T> struct alignas(16) Pack {
    static constexpr int SIZE = 16 / sizeof(T);
    T value[SIZE];
};
