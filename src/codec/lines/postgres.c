#include "codec/lines/postgres.h"

#include "base/scanning.h"
#include "codec/lines/limits.h"
#include "codec/lines/timestamp.h"

/* The position of error_severity among csvlog's columns, and the length of the SQLSTATE after it. */
#define COLUMN_LEVEL 11
#define STATE_CODE_BYTES 5

static bool is_level(slice label) {
    return STARTS_WITH(label, "LOG", "ERROR", "WARNING", "FATAL", "PANIC", "NOTICE", "INFO", "DEBUG");
}

static bool is_detail(slice label) {
    return STARTS_WITH(label, "DETAIL", "HINT", "STATEMENT", "CONTEXT", "QUERY", "LOCATION", "BACKTRACE");
}

/* A server writes its labels in the language of lc_messages, which initdb takes from the machine's locale. */
#define TRANSLATIONS(english, ...)                                                                                     \
    {                                                                                                                  \
        SLICE_INIT(english), (const char *const[]) { __VA_ARGS__, NULL }                                               \
    }
// clang-format off
static const struct {
    slice english;
    const char *const *others;
} labels[] = {
    TRANSLATIONS("LOG", "LOGG", "СООБЩЕНИЕ", "ЗАПИСУВАННЯ", "日志", "로그"),
    TRANSLATIONS("NOTICE", "HINWEIS", "NOTIFICA", "NOTIS", "ЗАМЕЧАНИЕ", "ПОВІДОМЛЕННЯ", "注意", "알림"),
    TRANSLATIONS("WARNING", "WARNUNG", "ATTENTION", "ATTENZIONE", "VARNING", "ПРЕДУПРЕЖДЕНИЕ", "ПОПЕРЕДЖЕННЯ", "警告", "경고"),
    TRANSLATIONS("ERROR", "FEHLER", "ERREUR", "ERRORE", "FEL", "ОШИБКА", "ПОМИЛКА", "错误", "오류"),
    TRANSLATIONS("FATAL", "FATALE", "FATALT", "ВАЖНО", "ФАТАЛЬНО", "致命错误", "치명적오류"),
    TRANSLATIONS("PANIC", "PANIK", "PANICO", "ПАНИКА", "ПАНІКА", "比致命错误还过分的错误", "손상"),
    TRANSLATIONS("DETAIL", "DÉTAIL", "DETALLE", "DETTAGLI", "DETALJ", "ПОДРОБНОСТИ", "ВІДОМОСТІ", "詳細", "详细信息", "상세정보"),
    TRANSLATIONS("HINT", "TIPP", "ASTUCE", "SUGGERIMENTO", "TIPS", "ПОДСКАЗКА", "УКАЗІВКА", "ヒント", "提示", "힌트"),
    TRANSLATIONS("STATEMENT", "ANWEISUNG", "INSTRUCTION", "SENTENCIA", "ISTRUZIONE", "SATS", "ОПЕРАТОР", "ІНСТРУКЦІЯ", "文", "语句", "구문"),
    TRANSLATIONS("CONTEXT", "ZUSAMMENHANG", "KONTEXT", "CONTESTO", "КОНТЕКСТ", "文脈", "上下文", "내용"),
    TRANSLATIONS("QUERY", "ANFRAGE", "REQUÊTE", "CONSULTA", "FRÅGA", "ЗАПРОС", "ЗАПИТ", "問い合わせ", "查询"),
};
// clang-format on

static slice in_english(slice label) {
    if (slice_equal(label, SLICE("LOG"))) return label; /* As on most lines. */
    for (size_t i = 0; label.len && i < COUNT(labels); i++) {
        for (const char *const *other = labels[i].others; *other; other++) {
            if (**other == label.ptr[0] && slice_equal(label, slice_of(*other))) return labels[i].english;
        }
    }
    return label;
}

static slice find_process(slice prefix) {
    for (slice before; slice_next(&prefix, '[', &before);) {
        slice rest = prefix, digits = take_all(&rest, ascii_is_digit);
        if (digits.len && take_any(&rest, "]")) return digits;
    }
    return SLICE("");
}

bool postgres_read_line(slice line, postgres_line *out) {
    size_t end = slice_find(slice_head(line, LINE_HEADER_MAX_BYTES), 0, SLICE(":  "));
    if (end == SLICE_NOT_FOUND) return false;
    if (end > 0 && line.ptr[end - 1] == ' ') end--; /* As French has it. */
    size_t start = end;
    while (start > 0 && (ascii_is_upper(line.ptr[start - 1]) || line.ptr[start - 1] & 0x80)) start--;
    slice prefix = slice_head(line, start), label = in_english(slice_tail(slice_head(line, end), start));
    *out = (postgres_line){
        .prefix = prefix, .label = label, .is_detail = is_detail(label), .process = find_process(prefix)};
    return out->is_detail || is_level(label);
}

/* Takes a column and the comma after it. A quote inside one is still doubled. */
static slice take_column(slice *text) {
    slice column = SLICE("");
    if (!take_any(text, "\"")) {
        slice_next(text, ',', &column);
        return column;
    }
    size_t end = slice_find(*text, 0, SLICE("\""));
    while (end != SLICE_NOT_FOUND && next_is_one_of(slice_tail(*text, end + 1), "\""))
        end = slice_find(*text, end + 2, SLICE("\""));
    column = slice_head(*text, end);
    *text = slice_tail(*text, column.len + strlen("\","));
    return column;
}

bool postgres_starts_csv(slice line) {
    slice rest = line;
    /* The time has milliseconds and a zone, and then comes the user's name in quotes or nothing. */
    size_t comma = slice_find(slice_head(line, strlen("2026-01-31 12:00:00.000 +0545,")), 0, SLICE(","));
    if (comma == SLICE_NOT_FOUND || !next_is_one_of(slice_tail(line, comma + 1), "\",") ||
        !timestamp_parse(take_column(&rest), &(timestamp){0}))
        return false;
    for (int i = 1; i < COLUMN_LEVEL; i++) take_column(&rest);
    return is_level(in_english(take_column(&rest))) && take_column(&rest).len == STATE_CODE_BYTES;
}

static slice undouble_quotes(slice column, field_list *fields) {
    if (!slice_contains(column, SLICE("\""))) return column;
    buffer_clear(&fields->scratch);
    for (size_t i = 0; i < column.len; i += column.ptr[i] == '"' ? 2 : 1) buffer_byte(&fields->scratch, column.ptr[i]);
    return fields_keep_scratch(fields);
}

void postgres_add_csv(slice csv, field_list *fields) {
    // clang-format off
    static const struct {
        const char *name;
        bool is_number;
    } columns[] = {
        {"timestamp"}, {"user"}, {"dbname"}, {"pid", .is_number = true}, {"remote_host"}, {"session_id"},
        {"line_num", .is_number = true}, {"ps"}, {"session_start"}, {"vxid"}, {"txid", .is_number = true},
        {"error_severity"}, {"state_code"}, {"message"}, {"detail"}, {"hint"}, {"internal_query"},
        {"internal_position", .is_number = true}, {"context"}, {"statement"}, {"cursor_position", .is_number = true},
        {"location"}, {"application_name"}, {"backend_type"}, {"leader_pid", .is_number = true},
        {"query_id", .is_number = true},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT(columns); i++) {
        slice name = slice_of(columns[i].name), text = undouble_quotes(take_column(&csv), fields);
        if (i == COLUMN_LEVEL) text = in_english(text);
        if (columns[i].is_number) {
            fields_add_number(fields, name, text);
        } else {
            fields_add_text(fields, name, text);
        }
    }
}
