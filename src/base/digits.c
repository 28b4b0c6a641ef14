#include "base/digits.h"

void dc_digits_carry(int64_t *digits, int count) {
    for (int k = 0; k + 1 < count; k++) {
        digits[k + 1] += digits[k] >> 32;
        digits[k] &= INT64_C(0xffffffff);
    }
}

bool dc_digits_take_sign(int64_t *digits, int count) {
    dc_digits_carry(digits, count);
    if (digits[count - 1] >= 0)
        return false;
    for (int k = 0; k < count; k++)
        digits[k] = -digits[k];
    dc_digits_carry(digits, count);
    return true;
}

double dc_digits_round(const int64_t *digits, int count, int *exponent) {
    int top = count - 1;
    while (top > 0 && !digits[top])
        top--;
    int bottom = top > 2 ? top - 2 : 0;
    __extension__ unsigned __int128 head = 0;
    for (int k = top; k >= bottom; k--)
        head = head << 32 | (uint64_t)digits[k];
    /* The head has over 64 bits here, so its last one can be the sticky bit for the lower
     * digits. */
    for (int k = 0; k < bottom; k++)
        head |= digits[k] != 0;
    *exponent = 32 * bottom;
    return (double)head;
}
