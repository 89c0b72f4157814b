#include "cli/command/config_file.h"

#include "base/encoding.h"
#include "base/fs.h"

#define NO_BREAK_SPACE "\xC2\xA0"
#define QUOTED_MAX 80

/* Trims white space, and also the no-break spaces that come along when a line is copied from a web page. */
static slice trim(slice text) {
    const slice space = SLICE(NO_BREAK_SPACE);
    for (;;) {
        text = slice_trim(text);
        if (slice_starts_with(text, space)) {
            text = slice_tail(text, space.len);
        } else if (slice_ends_with(text, space)) {
            text.len -= space.len;
        } else {
            return text;
        }
    }
}

/* Lines end in LF, CRLF or CR. */
static slice take_line(slice *rest) {
    size_t length = 0;
    while (length < rest->len && rest->ptr[length] != '\n' && rest->ptr[length] != '\r') length++;
    slice line = slice_head(*rest, length);
    slice end = slice_tail(*rest, length);
    *rest = slice_tail(end, slice_starts_with(end, SLICE("\r\n")) ? 2 : 1);
    return line;
}

static bool is_blank_or_comment(slice text) { return text.len == 0 || text.ptr[0] == '#' || text.ptr[0] == ';'; }

/* Inside a value, a comment needs a space before it. */
static bool starts_with_comment(slice text) {
    size_t space =
        slice_starts_with(text, SLICE(NO_BREAK_SPACE)) ? strlen(NO_BREAK_SPACE) : ascii_is_space(text.ptr[0]);
    return space && is_blank_or_comment(slice_tail(text, space));
}

static bool parse_value(slice text, slice *value, error *err) {
    slice trimmed = trim(text);
    if (slice_starts_with(trimmed, SLICE("“")) || slice_starts_with(trimmed, SLICE("‘")))
        return error_fail(err, ERR_INVALID, "the value is in curly quotes; use straight ones");
    if (trimmed.len && (trimmed.ptr[0] == '"' || trimmed.ptr[0] == '\'')) {
        const char *close = memchr(trimmed.ptr + 1, trimmed.ptr[0], trimmed.len - 1);
        if (!close) return error_fail(err, ERR_INVALID, "the value's quote is not closed");
        *value = (slice){trimmed.ptr + 1, (size_t)(close - trimmed.ptr) - 1};
        if (!is_blank_or_comment(trim(slice_tail(trimmed, value->len + 2))))
            return error_fail(err, ERR_INVALID, "there is text after the closing quote");
        return true;
    }
    size_t length = 0;
    while (length < text.len && !starts_with_comment(slice_tail(text, length))) length++;
    *value = trim(slice_head(text, length));
    return true;
}

static bool parse_line(slice line, size_t number, config_visit *visit, void *context, error *err) {
    if (slice_contains(line, SLICE("\0")))
        return error_fail(err, ERR_INVALID, "this is not text; save the file as UTF-8");
    line = trim(line);
    if (is_blank_or_comment(line)) return true;
    slice rest = line, name, value;
    if (!slice_contains(line, SLICE("=")) || !slice_next(&rest, '=', &name) || name.len == 0) {
        size_t shown = 0; /* What follows the name may be a secret. */
        while (shown < MIN(line.len, QUOTED_MAX) && !ascii_is_space(line.ptr[shown]) &&
               (shown == 0 || line.ptr[shown - 1] != ':'))
            shown++;
        return error_fail(err, ERR_INVALID, "expected 'name = value', not a line that starts with '%.*s'",
                          SLICE_ARGS(slice_head(line, shown)));
    }
    return parse_value(rest, &value, err) && visit(context, number, trim(name), value, err);
}

static size_t count_line_ends(slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += text.ptr[i] == '\r' || (text.ptr[i] == '\n' && (i == 0 || text.ptr[i - 1] != '\r'));
    return count;
}

/* Windows PowerShell writes UTF-16 unless it is told otherwise. */
static bool decode(const char *path, slice *contents, buffer *scratch, error *err) {
    encoding saved_as;
    if (!encoding_open(&saved_as, *contents, NULL, err)) return error_wrap(err, "%s", path);
    bool is_valid = encoding_decode(&saved_as, *contents, scratch, contents);
    encoding_close(&saved_as);
    if (!buffer_ok(scratch, err)) return false;
    if (!is_valid)
        return error_fail(err, ERR_INVALID, "%s:%zu: this is not UTF-8; save the file as UTF-8", path,
                          count_line_ends(*contents) + 1);
    if (slice_starts_with(*contents, SLICE(ENCODING_UTF8_MARK)))
        *contents = slice_tail(*contents, strlen(ENCODING_UTF8_MARK));
    return true;
}

bool config_file_parse(const char *path, slice contents, config_visit *visit, void *context, error *err) {
    buffer decoded = {0};
    bool ok = decode(path, &contents, &decoded, err);
    for (size_t number = 1; ok && contents.len; number++) {
        ok = parse_line(take_line(&contents), number, visit, context, err);
        if (!ok) error_prefix(err, "%s:%zu", path, number);
    }
    buffer_free(&decoded);
    return ok;
}

bool config_file_read(const char *path, config_visit *visit, void *context, error *err) {
    buffer contents = {0};
    bool ok = fs_read_file(path, CONFIG_FILE_MAX_BYTES, &contents, err);
    if (ok) {
        ok = config_file_parse(path, buffer_slice(&contents), visit, context, err);
    } else {
        error_prefix(err, "cannot read the config file");
    }
    buffer_free(&contents);
    return ok;
}
