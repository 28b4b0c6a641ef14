/* A column is stored in a chunk for each row group, and a chunk in compressed pages. A cursor walks
 * one chunk, and passes over the pages before its rows without unpacking them. Between reads it
 * waits for the next tile, so memory goes with the size of a page and not of a row group. */
#include "base/missing.h"
#include "io/arrays/parquet.h"

#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>

namespace {

constexpr int64_t BATCH = 4096, STREAM_BUFFER_BYTES = 1 << 16;

struct column_type {
    std::string name;
    const char *holds = nullptr;
    bool is_unsigned = false, is_half = false;
    long double divisor = 1; /* of a decimal */
};

} // namespace

struct dc_parquet_file {
    const char *path;
    int64_t spare_bytes;
    std::unique_ptr<parquet::ParquetFileReader> reader;
    std::vector<column_type> columns;
    std::vector<int64_t> before{0}; /* the rows before each group, and after the last */
    std::string pandas, astropy;
};

namespace {

/* Rows count from the start of the group. */
struct cursor {
    const dc_parquet_file *file;
    int column, group;
    int64_t row = 0, page_end = 0, wanted = 0;
    std::shared_ptr<parquet::ColumnReader> reader;
};

/* For all files together, since a pattern may stack thousands. The newest is first. */
std::list<std::unique_ptr<cursor>> waiting;
std::mutex waiting_lock;

std::unique_ptr<cursor> new_cursor(const dc_parquet_file *file, int column, int group) {
    auto made = std::make_unique<cursor>(cursor{file, column, group});
    auto pages = file->reader->RowGroup(group)->GetColumnPageReader(column);
    pages->set_data_page_filter([at = made.get()](const parquet::DataPageStats &page) {
        at->page_end += page.num_values;
        const bool passed_over = at->page_end <= at->wanted;
        at->row += passed_over ? page.num_values : 0;
        return passed_over;
    });
    made->reader = parquet::ColumnReader::Make(file->reader->metadata()->schema()->Column(column),
                                               std::move(pages), arrow::system_memory_pool());
    return made;
}

/* The waiting cursor that is nearest before the row; or null. */
std::unique_ptr<cursor> take_cursor(const dc_parquet_file *file, int column, int group,
                                    int64_t row) {
    const std::lock_guard<std::mutex> guard(waiting_lock);
    auto best = waiting.end();
    for (auto at = waiting.begin(); at != waiting.end(); ++at) {
        const cursor &other = **at;
        if (other.file == file && other.column == column && other.group == group &&
            other.row <= row && (best == waiting.end() || other.row > (*best)->row))
            best = at;
    }
    if (best == waiting.end())
        return nullptr;
    auto taken = std::move(*best);
    waiting.erase(best);
    return taken;
}

/* A cursor in an earlier group of the same column has most likely been overtaken for good. */
void keep_cursor(std::unique_ptr<cursor> kept) {
    const dc_parquet_file *file = kept->file;
    const std::lock_guard<std::mutex> guard(waiting_lock);
    waiting.remove_if([&](const auto &other) {
        return other->column == kept->column && other->file == file &&
               other->group < kept->group - 1;
    });
    if (kept->row < file->before[kept->group + 1] - file->before[kept->group])
        waiting.push_front(std::move(kept));
    while (!waiting.empty() && arrow::system_memory_pool()->bytes_allocated() > file->spare_bytes)
        waiting.pop_back();
}

/* Turns one stored value into a double. */
class decoder {
    const column_type &type;
    int length; /* of an array of bytes, if it is fixed */
    int &losses;

  public:
    decoder(const column_type &type, int length, int &losses)
        : type(type), length(length), losses(losses) {
    }

    double operator()(bool value) {
        return value;
    }
    double operator()(float value) {
        return value;
    }
    double operator()(double value) {
        return value;
    }
    double operator()(int32_t value) {
        return (*this)(type.is_unsigned ? int64_t{static_cast<uint32_t>(value)} : int64_t{value});
    }
    double operator()(int64_t value) {
        const long double exact = type.is_unsigned
                                      ? static_cast<long double>(static_cast<uint64_t>(value))
                                      : static_cast<long double>(value);
        if (type.divisor != 1)
            return quotient(exact);
        const auto rounded = static_cast<double>(exact);
        losses |= rounded != exact ? DC_ROUNDED_INTEGER : 0;
        return rounded;
    }
    double operator()(const parquet::FixedLenByteArray &value) {
        return type.is_half ? arrow::util::Float16::FromLittleEndian(value.ptr).ToDouble()
                            : (*this)(parquet::ByteArray(length, value.ptr));
    }
    /* A decimal's digits, big-endian and signed. */
    double operator()(const parquet::ByteArray &value) {
        long double whole = value.len && value.ptr[0] >> 7 ? -1 : 0;
        for (uint32_t i = 0; i < value.len; i++)
            whole = 256 * whole + value.ptr[i];
        return quotient(whole);
    }
    /* Rounded once, where both numbers are doubles. */
    double quotient(long double whole) const {
        return fabsl(whole) <= 0x1p53L && type.divisor <= 1e22L
                   ? static_cast<double>(whole) / static_cast<double>(type.divisor)
                   : static_cast<double>(whole / type.divisor);
    }
};

void check_progress(int64_t rows) {
    if (rows <= 0)
        throw parquet::ParquetException("a column has fewer values than its row group has rows");
}

/* On one line, as a table's cells are. */
char *word_of(const parquet::ByteArray &value) {
    std::string word(reinterpret_cast<const char *>(value.ptr), value.len);
    std::replace(word.begin(), word.end(), '\n', ' ');
    return strdup(word.c_str());
}

/* `Real` may also be a string. */
template <typename Type, typename Real> int read_values(cursor &at, dc_range rows, Real *to) {
    auto &reader = static_cast<parquet::TypedColumnReader<Type> &>(*at.reader);
    at.wanted = rows.first;
    while (reader.HasNext() && at.row < rows.first) {
        const int64_t skipped = reader.Skip(std::min(rows.first, at.page_end) - at.row);
        check_progress(skipped);
        at.row += skipped;
    }
    const int16_t present = reader.descr()->max_definition_level();
    int losses = 0;
    decoder decode{at.file->columns[at.column], reader.descr()->type_length(), losses};
    int16_t levels[BATCH];
    typename Type::c_type values[BATCH];
    for (int64_t done = 0, count, found; done < rows.count; done += count, at.row += count) {
        count =
            reader.ReadBatch(std::min(BATCH, rows.count - done), levels, nullptr, values, &found);
        check_progress(count);
        for (int64_t i = 0, next = 0; i < count; i++) {
            const bool is_there = found == count || (levels[i] == present && next < found);
            if constexpr (std::is_pointer_v<Real>) {
                to[done + i] = is_there ? word_of(values[next++]) : strdup("");
            } else {
                const double value = is_there ? decode(values[next++]) : dc_missing();
                if constexpr (sizeof(Real) < sizeof(values[0]))
                    losses |= dc_overflow_in(DC_SINGLE, value);
                to[done + i] = static_cast<Real>(value);
            }
        }
    }
    return losses;
}

template <typename Real> int read_chunk(cursor &at, dc_range rows, Real *to) {
    switch (at.reader->type()) {
    case parquet::Type::BOOLEAN:
        return read_values<parquet::BooleanType>(at, rows, to);
    case parquet::Type::INT32:
        return read_values<parquet::Int32Type>(at, rows, to);
    case parquet::Type::INT64:
        return read_values<parquet::Int64Type>(at, rows, to);
    case parquet::Type::FLOAT:
        return read_values<parquet::FloatType>(at, rows, to);
    case parquet::Type::DOUBLE:
        return read_values<parquet::DoubleType>(at, rows, to);
    case parquet::Type::BYTE_ARRAY:
        return read_values<parquet::ByteArrayType>(at, rows, to);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
        return read_values<parquet::FLBAType>(at, rows, to);
    default:
        throw parquet::ParquetException("a column of numbers has an unknown type");
    }
}

int read_chunk(cursor &at, dc_range rows, char **to) {
    if (at.reader->type() != parquet::Type::BYTE_ARRAY)
        throw parquet::ParquetException("a column of names has bytes of a fixed length");
    return read_values<parquet::ByteArrayType>(at, rows, to);
}

void report(const char *path, const std::exception &fault, dc_error *error) {
    const std::string cause = fault.what();
    dc_error_set(
        error, DC_REFUSED,
        "%s cannot be read as Parquet (Arrow says: %.300s); if it is cut short or damaged, "
        "copy it again",
        path, cause.substr(0, cause.find('\n')).c_str());
}

template <typename Real>
int read_groups(dc_parquet_file *file, int64_t index, dc_range rows, Real *to,
                dc_error *error) try {
    const std::vector<int64_t> &before = file->before;
    const int column = static_cast<int>(index);
    int losses = 0;
    for (int64_t done = 0; done < rows.count;) {
        const int64_t row = rows.first + done;
        const int group =
            static_cast<int>(std::upper_bound(before.begin(), before.end(), row) - before.begin()) -
            1;
        const dc_range part = {row - before[group],
                               std::min(rows.count - done, before[group + 1] - row)};
        auto at = take_cursor(file, column, group, part.first);
        if (!at)
            at = new_cursor(file, column, group);
        losses |= read_chunk(*at, part, to + done);
        keep_cursor(std::move(at));
        done += part.count;
    }
    return losses;
} catch (const std::exception &fault) {
    report(file->path, fault, error);
    return 0;
}

int read_column(dc_parquet_file *file, int64_t index, dc_range rows, dc_rows to, dc_error *error) {
    return to.precision == DC_SINGLE
               ? read_groups(file, index, rows, static_cast<float *>(to.reals), error)
               : read_groups(file, index, rows, static_cast<double *>(to.reals), error);
}

void read_words(dc_parquet_file *file, int64_t index, dc_range rows, char **words,
                dc_error *error) {
    read_groups(file, index, rows, words, error);
}

column_type type_of(const parquet::ColumnDescriptor &column) {
    const parquet::LogicalType &logical = *column.logical_type();
    const parquet::Type::type stored = column.physical_type();
    column_type type{column.path()->ToDotString()};
    if (column.max_repetition_level()) {
        type.name = column.path()->ToDotVector().front();
        type.holds = "lists";
    } else if (logical.is_date() || logical.is_time() || logical.is_timestamp() ||
               logical.is_interval() || stored == parquet::Type::INT96) {
        type.holds = "dates or times";
    } else if (logical.is_decimal()) {
        type.divisor = powl(10, column.type_scale());
    } else if (logical.is_float16()) {
        type.is_half = true;
    } else if (logical.is_int()) {
        type.is_unsigned = !static_cast<const parquet::IntLogicalType &>(logical).is_signed();
    } else if (stored == parquet::Type::BYTE_ARRAY ||
               stored == parquet::Type::FIXED_LEN_BYTE_ARRAY) {
        type.holds = "text";
    }
    return type;
}

dc_parquet_file *open_file(const char *alias, const char *path, int64_t spare_bytes,
                           dc_parquet_summary *summary, dc_error *error) try {
    auto file = std::make_unique<dc_parquet_file>(dc_parquet_file{path, spare_bytes});
    parquet::ReaderProperties properties(arrow::system_memory_pool());
    properties.enable_buffered_stream();
    properties.set_buffer_size(STREAM_BUFFER_BYTES);
    properties.set_page_checksum_verification(true);
    PARQUET_ASSIGN_OR_THROW(auto source,
                            arrow::io::ReadableFile::Open(alias, arrow::system_memory_pool()));
    file->reader = parquet::ParquetFileReader::Open(source, properties);
    const auto about = file->reader->metadata();
    *summary = {about->num_rows(), about->num_columns()};
    for (int group = 0; group < about->num_row_groups(); group++) {
        const int64_t rows = about->RowGroup(group)->num_rows();
        if (rows < 0 || rows > INT64_MAX - file->before.back())
            throw parquet::ParquetException("a row group has an impossible number of rows");
        file->before.push_back(file->before.back() + rows);
        summary->group_rows = std::max(summary->group_rows, rows);
    }
    summary->rows = file->before.back();
    for (int column = 0; column < about->num_columns(); column++)
        file->columns.push_back(type_of(*about->schema()->Column(column)));
    const auto keep = [&keys = about->key_value_metadata()](const char *key, std::string &kept) {
        return keys && keys->Contains(key) ? (kept = keys->value(keys->FindKey(key))).c_str()
                                           : nullptr;
    };
    summary->pandas = keep("pandas", file->pandas);
    summary->astropy = keep("table_meta_yaml", file->astropy);
    return file.release();
} catch (const std::exception &fault) {
    report(path, fault, error);
    return nullptr;
}

dc_parquet_column describe(const dc_parquet_file *file, int64_t column) {
    const column_type &type = file->columns[column];
    return {type.name.c_str(), type.holds,
            file->reader->metadata()->schema()->Column(static_cast<int>(column))->physical_type() ==
                parquet::Type::FLOAT};
}

void close_file(dc_parquet_file *file) {
    {
        const std::lock_guard<std::mutex> guard(waiting_lock);
        waiting.remove_if([file](const auto &at) { return at->file == file; });
    }
    delete file;
}

} // namespace

extern "C" const dc_parquet_module dc_parquet_functions = {open_file, describe, read_column,
                                                           read_words, close_file};
