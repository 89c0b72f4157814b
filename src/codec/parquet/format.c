#include "codec/parquet/format.h"

enum { BOOLEAN = 0, INT32 = 1, INT64 = 2, DOUBLE = 5, BYTE_ARRAY = 6, FIXED_LEN_BYTE_ARRAY = 7 };
enum { UTF8 = 0, UINT_8 = 11, UINT_32 = 13, UINT_64 = 14 };

const parquet_storage parquet_storage_of[PARQUET_TYPES] = {
    [PARQUET_BOOL] = {.physical = BOOLEAN, .converted = CONVERTED_NONE},
    [PARQUET_UINT8] = {.physical = INT32, .converted = UINT_8, .size = 4, .is_integer = true},
    [PARQUET_INT32] = {.physical = INT32, .converted = CONVERTED_NONE, .size = 4, .is_integer = true},
    [PARQUET_UINT32] = {.physical = INT32, .converted = UINT_32, .size = 4, .is_integer = true},
    [PARQUET_INT64] = {.physical = INT64, .converted = CONVERTED_NONE, .size = 8, .is_integer = true},
    [PARQUET_UINT64] = {.physical = INT64, .converted = UINT_64, .size = 8, .is_integer = true},
    [PARQUET_DOUBLE] = {.physical = DOUBLE, .converted = CONVERTED_NONE, .size = 8},
    [PARQUET_UUID] = {.physical = FIXED_LEN_BYTE_ARRAY, .converted = CONVERTED_NONE},
    [PARQUET_TEXT] = {.physical = BYTE_ARRAY, .converted = UTF8, .is_byte_array = true},
    [PARQUET_BYTES] = {.physical = BYTE_ARRAY, .converted = CONVERTED_NONE, .is_byte_array = true},
};
