/* A time counts only where a logger would put it, so that a date inside a message is not taken for the line's own:
 *
 *     2026-01-31 12:00:00,123 ERROR ...              first
 *     [ERROR] [2026-01-31 12:00:00] ...              after the level
 *     shop 2026-01-31T12:00:00Z ERROR ...            after a few words, if a level follows
 *     web-1 | 2026-01-31T12:00:00Z ...               after a few that no sentence has
 *     10.0.0.7 - bob [31/Jan/2026:12:00:00 +0000]    after a few, in square brackets
 *     E0131 12:00:00.123456 ...                      run together with the level, as glog has it */
#include "codec/lines/prefix.h"

#include "base/scanning.h"
#include "base/text.h"
#include "model/severity.h"

/* How far into a line a time or a level is looked for. */
#define REACH_BYTES 120
#define LEVEL_REACH_WORDS 5
#define TIME_REACH_WORDS 4
/* This many words of letters alone in a row, after a capital, are a sentence and no header. */
#define SENTENCE_WORDS 3
/* Chinese and Japanese write a colon this way. */
#define WIDE_COLON SLICE("：")

static bool is_upper(slice word) {
    for (size_t i = 0; i < word.len; i++) {
        if (word.ptr[i] >= 'a' && word.ptr[i] <= 'z') return false;
    }
    return true;
}

/* One mark between two parts of a line, with its spaces. A dash counts only between spaces. */
static void skip_separator(slice *text) {
    bool spaced = take_spaces(text);
    slice rest = *text;
    if (take_any(&rest, ":|,;") || take_prefix(&rest, WIDE_COLON) || (spaced && take_prefix(&rest, SLICE("- "))))
        *text = rest;
    take_spaces(text);
}

static bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

static slice take_word(slice *text) {
    slice start = *text;
    for (;; *text = slice_tail(*text, 1)) {
        take_all(text, is_visible_ascii);
        slice word = taken_between(start, *text);
        if (text->len == 0 || take_spaces(text)) return word;
    }
}

static bool is_among(slice word, const char *const *names, size_t count) {
    if (word.len == 0) return false;
    char first = ascii_lower(word.ptr[0]);
    for (size_t i = 0; i < count; i++) {
        if (first == names[i][0] && slice_equal_nocase(word, slice_of(names[i]))) return true;
    }
    return false;
}

/* A level's name can also start a sentence, so it must be in capitals, in brackets, or before a colon, a bar or a tab.
 * One that is more often something else needs two of those. */
static bool is_meant_as_level(slice word, bool bracketed, slice after) {
    static const char *const everyday[] = {"http", "log", "config", "success", "exception"};
    if (slice_equal_nocase(word, SLICE("note"))) return bracketed;
    bool is_marked = next_is_one_of(after, ":|\t") || slice_starts_with(after, WIDE_COLON);
    if (word.len == 1) return is_upper(word) && bracketed;
    if (is_among(word, everyday, COUNT(everyday))) return is_upper(word) && is_marked;
    return bracketed || is_marked ||
           (is_upper(word) && (after.len == 0 || take_spaces(&after) || take_any(&after, "[],;")));
}

/* Go's slog writes a level between two others as ERROR+4 or INFO-2. */
static slice take_level_name(slice *text) {
    slice start = *text;
    bool is_slogs = is_upper(take_all(text, ascii_is_alphanumeric));
    slice rest = *text;
    if (is_slogs && take_any(&rest, "+-") && take_all(&rest, ascii_is_digit).len) *text = rest;
    return taken_between(start, *text);
}

/* java.util.logging, and so Tomcat, writes its levels in the machine's language. Gives the English name. */
static slice take_translated_level(slice *text) {
    static const struct {
        slice translated, english;
    } levels[] = {
        {SLICE_INIT("信息"), SLICE_INIT("INFO")},    {SLICE_INIT("情報"), SLICE_INIT("INFO")},
        {SLICE_INIT("정보"), SLICE_INIT("INFO")},    {SLICE_INIT("警告"), SLICE_INIT("WARNING")},
        {SLICE_INIT("경고"), SLICE_INIT("WARNING")}, {SLICE_INIT("严重"), SLICE_INIT("SEVERE")},
        {SLICE_INIT("重大"), SLICE_INIT("SEVERE")},  {SLICE_INIT("심각"), SLICE_INIT("SEVERE")},
        {SLICE_INIT("错误"), SLICE_INIT("ERROR")},   {SLICE_INIT("エラー"), SLICE_INIT("ERROR")},
        {SLICE_INIT("오류"), SLICE_INIT("ERROR")},
    };
    for (size_t i = 0; i < COUNT(levels); i++) {
        if (take_prefix(text, levels[i].translated)) return levels[i].english;
    }
    return SLICE("");
}

static bool take_level(slice *text, slice *level) {
    slice rest = *text;
    bool bracketed = take_any(&rest, "[<(") || take_prefix(&rest, SLICE("【"));
    if (bracketed) take_spaces(&rest);
    bool is_translated = rest.len && rest.ptr[0] & 0x80;
    if (!is_translated && (rest.len == 0 || !ascii_is_letter(rest.ptr[0]))) return false;
    slice word = is_translated ? take_translated_level(&rest) : take_level_name(&rest);
    if (bracketed) take_spaces(&rest);
    if (bracketed && !take_any(&rest, "]>)") && !take_prefix(&rest, SLICE("】"))) return false;
    /* Those scripts have no capitals to tell a level from the first word of a sentence. */
    bool is_meant =
        is_translated ? bracketed || STARTS_WITH(rest, ":", "：", " [") : is_meant_as_level(word, bracketed, rest);
    if (!is_meant || !severity_of_name(word)) return false;
    *level = word;
    *text = rest;
    return true;
}

static bool is_number_byte(char c) { return ascii_is_digit(c) || c == '.'; }

/* A bare number of ten digits could be anything. */
static bool take_epoch(slice *text, bool bracketed, timestamp *out) {
    slice rest = *text, number = take_all(&rest, is_number_byte);
    slice whole = number, seconds = take_all(&whole, ascii_is_digit);
    if ((!bracketed && whole.len == 0) || seconds.len != 10 || seconds.ptr[0] != '1' ||
        !timestamp_from_number(number, out))
        return false;
    *text = rest;
    return true;
}

/* `*is_alone` is false if its brackets hold more than the time. */
static bool take_time(slice *text, timestamp *out, bool *is_alone) {
    slice rest = *text;
    bool bracketed = take_any(&rest, "[(\"");
    if (!timestamp_take(&rest, out) && !take_epoch(&rest, bracketed, out)) return false;
    *is_alone = !bracketed || take_any(&rest, "])\"");
    *text = rest;
    return true;
}

static bool take_glog_prefix(slice *text, line_prefix *out) {
    slice rest = *text;
    if (!take_any(&rest, "IWEF") || !timestamp_take_month_and_day(&rest, &out->time)) return false;
    out->level = slice_head(*text, 1);
    *text = rest;
    return true;
}

bool prefix_take_priority(slice *text, int *priority) {
    slice rest = *text;
    uint64_t number;
    if (!take_any(&rest, "<") || !text_to_u64(take_all(&rest, ascii_is_digit), &number) || number > 191 ||
        !take_any(&rest, ">"))
        return false;
    take_prefix(&rest, SLICE("1 "));
    *priority = (int)(number % 8);
    *text = rest;
    return true;
}

/* Monolog's "channel.LEVEL:", Apache's "[module:level]" and Celery's "LEVEL/process]". */
static slice level_inside(slice word) {
    slice rest = word, level = take_all(&rest, ascii_is_upper);
    if (level.len > 2 && next_is_one_of(rest, "/") && slice_ends_with(rest, SLICE("]")) && severity_of_name(level))
        return level;
    bool bracketed = next_is_one_of(word, "[");
    const char *mark = word.len ? memrchr(word.ptr, bracketed ? ':' : '.', word.len) : NULL;
    rest = mark ? slice_tail(word, (size_t)(mark - word.ptr) + 1) : SLICE("");
    level = take_all(&rest, ascii_is_letter);
    bool fits = bracketed ? slice_equal(rest, SLICE("]")) : is_upper(level) && slice_equal(rest, SLICE(":"));
    return fits && level.len > 2 && severity_of_name(level) ? level : SLICE("");
}

/* The word that follows one space, if it is in lower case. */
static slice next_small_word(slice after) {
    slice word = take_any(&after, " ") ? take_all(&after, ascii_is_lower) : SLICE("");
    return after.len == 0 || next_is_one_of(after, " ,") ? word : SLICE("");
}

/* A message does not start with one of these, so the word before it belongs to the sentence: "Sending ALERT to Ann". */
static bool is_linking_word(slice word) {
    static const char *const words[] = {"about", "and", "are", "for", "from", "has", "in",
                                        "is",    "of",  "or",  "to",  "was",  "were"};
    return is_among(word, words, COUNT(words));
}

/* The nouns that a level's name qualifies, as in "error rate" and "debug mode". */
static bool ends_compound(slice word) {
    static const char *const nouns[] = {"budget",   "code",      "count",     "counter", "email",     "handler",
                                        "handling", "injection", "level",     "limit",   "log",       "logging",
                                        "message",  "mode",      "output",    "page",    "rate",      "ratio",
                                        "recovery", "report",    "reporting", "summary", "threshold", "tracking"};
    if (slice_ends_with(word, SLICE("s"))) word.len--;
    return is_among(word, nouns, COUNT(nouns));
}

/* A bare word right after the time is a level if it is padded or set off as a column is. In lower case it is one
 * unless the next word makes it a part of the message. */
static bool is_bare_level(slice word, slice after) {
    static const char *const plain[] = {"trace", "debug", "info", "warn", "warning", "error", "fatal"};
    if (!is_among(word, plain, COUNT(plain))) return false;
    if (STARTS_WITH(after, "  ", " - ", " | ", " [")) return true;
    slice next = next_small_word(after);
    return !ascii_is_upper(word.ptr[0]) && word.ptr[0] != 't' && !is_linking_word(next) && !ends_compound(next);
}

/* A sentence has these words, and the name of a thread or a logger does not. */
static bool is_function_word(slice word) {
    static const char *const words[] = {"a",  "an", "and", "after", "are", "as", "at",  "for", "from", "in",
                                        "is", "no", "not", "of",    "on",  "or", "the", "to",  "was",  "with"};
    return is_among(word, words, COUNT(words));
}

/* A word with a capital, and then one in lower case. */
static bool starts_as_sentence(slice text) {
    if (text.len == 0 || !ascii_is_upper(text.ptr[0])) return false;
    text = slice_tail(text, 1);
    return take_all(&text, ascii_is_lower).len && take_any(&text, " ") && take_all(&text, ascii_is_lower).len &&
           next_is_one_of(text, " :,");
}

/* Other parts, such as a thread or a logger, may come between the time and the level: "[main] INFO", "app - INFO -". */
static slice find_later_level(slice text) {
    if (starts_as_sentence(text)) return SLICE("");
    size_t plain_words = 0;
    bool has_capital = text.len && ascii_is_upper(text.ptr[0]);
    text = slice_head(text, REACH_BYTES);
    for (int i = 0; i < LEVEL_REACH_WORDS && text.len && !(has_capital && plain_words == SENTENCE_WORDS); i++) {
        slice start = text, rest = text, level, word = take_word(&text);
        if (take_level(&rest, &level) && (word.ptr[0] == '[' || is_upper(level)))
            return plain_words && is_linking_word(next_small_word(rest)) ? SLICE("") : level;
        if (i == 0 && is_bare_level(word, slice_tail(start, word.len))) return word;
        level = level_inside(word);
        if (level.len) return level;
        if (is_function_word(word)) break;
        plain_words = take_all(&start, ascii_is_letter).len == word.len ? plain_words + 1 : 0;
    }
    return SLICE("");
}

/* PHP names the kind of an error, and has no levels. PHP-FPM passes such a line on as a notice of its own. */
static slice php_level(slice text) {
    static const struct {
        slice kind, level;
    } kinds[] = {
        {SLICE_INIT("Fatal error: "), SLICE_INIT("fatal")},
        {SLICE_INIT("Parse error: "), SLICE_INIT("fatal")},
        {SLICE_INIT("Warning: "), SLICE_INIT("warning")},
        {SLICE_INIT("Deprecated: "), SLICE_INIT("warning")},
        {SLICE_INIT("Notice: "), SLICE_INIT("notice")},
        {SLICE_INIT("Strict Standards: "), SLICE_INIT("notice")},
        {SLICE_INIT("Recoverable fatal error: "), SLICE_INIT("error")},
        {SLICE_INIT("Catchable fatal error: "), SLICE_INIT("error")},
    };
    take_prefix(&text, SLICE("NOTICE: "));
    take_prefix(&text, SLICE("PHP message: "));
    if (!take_prefix(&text, SLICE("PHP ")) && !STARTS_WITH(text, "Fatal error: ")) return SLICE("");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (slice_starts_with(text, kinds[i].kind)) return kinds[i].level;
    }
    return SLICE("");
}

static bool is_clock_byte(char c) { return is_number_byte(c) || c == ':' || c == ','; }

/* A time of day without a date, as Serilog, Logback, Elixir and .NET write to a console: "12:00:00", "[12:00:00.123".
 */
static bool take_clock(slice *text) {
    slice rest = *text;
    take_any(&rest, "[");
    slice clock = take_all(&rest, is_clock_byte);
    if (clock.len < strlen("12:00:00") || clock.ptr[2] != ':' || clock.ptr[5] != ':') return false;
    take_any(&rest, "]");
    if (!next_is_one_of(rest, " \t|")) return false;
    *text = rest;
    return true;
}

/* A part of a time, a count of milliseconds before a thread's name, or that name: a level may follow any of them. */
static bool starts_as_header(slice text) {
    if (take_all(&text, ascii_is_digit).len && next_is_one_of(text, ":-/.")) return true;
    take_spaces(&text);
    return next_is_one_of(text, "[");
}

static bool is_prose(slice word) {
    bool has_letters = take_all(&word, ascii_is_letter).len > 0;
    return slice_ends_with(word, SLICE(":")) || (has_letters && word.len == 0);
}

static bool level_follows(slice text) {
    skip_separator(&text);
    return take_level(&text, &(slice){0});
}

/* Moves to just after a time that is not at the start. */
static bool take_later_time(slice *text, timestamp *out) {
    slice rest = *text;
    bool any_prose = false, is_alone;
    for (int i = 0; i < TIME_REACH_WORDS && rest.len && text->len - rest.len < REACH_BYTES; i++) {
        slice word = take_word(&rest), after = rest;
        /* A name before a bar, or a user's after a dash, is no prose. */
        any_prose = !slice_equal(word, SLICE("|")) && (any_prose || is_prose(word));
        bool is_access_log =
            next_is_one_of(rest, "[") && slice_contains(slice_head(*text, text->len - rest.len), SLICE(" - "));
        if (!take_time(&after, out, &is_alone)) continue;
        if (any_prose && !is_access_log && !level_follows(after)) return false;
        *text = after;
        return true;
    }
    return false;
}

/* JavaScript's plainest exception has the name of a level. */
static bool starts_as_thrown(slice text) { return slice_starts_with(text, SLICE("Error:")); }

line_prefix prefix_read(slice line) {
    line_prefix p = {.level = SLICE(""), .priority = -1, .message = line};
    slice rest = line;
    bool indented = take_spaces(&rest), is_alone = true;
    prefix_take_priority(&rest, &p.priority);
    if (take_level(&rest, &p.level)) skip_separator(&rest);
    bool time_leads = take_time(&rest, &p.time, &is_alone) || take_glog_prefix(&rest, &p);
    p.has_clock = !time_leads && take_clock(&rest);
    /* Foreman writes a clock and a name before each line, which may have a whole time. */
    bool is_header_over = indented || (p.has_clock && level_follows(rest));
    p.has_time = time_leads || (!is_header_over && take_later_time(&rest, &p.time));

    slice after_time = line;
    if (p.has_time || p.has_clock || starts_as_header(rest)) {
        skip_separator(&rest);
        after_time = rest;
        slice after_level = rest;
        if (p.level.len == 0 && take_level(&after_level, &p.level) && !starts_as_thrown(rest)) {
            skip_separator(&after_level);
            rest = after_level;
        }
        if (p.level.len == 0) p.level = find_later_level(rest);
    }
    slice from_php = php_level(after_time);
    if (from_php.len) p.level = from_php;
    if (time_leads && is_alone) p.message = rest;
    p.is_header = indented ? p.has_time && p.level.len
                           : p.has_time || p.priority >= 0 || (p.level.len && !starts_as_thrown(line));
    return p;
}

static bool take_colour(slice *text) {
    slice rest = *text;
    if (!take_prefix(&rest, SLICE("\x1B["))) return false;
    while (take_any(&rest, "0123456789;:")) continue;
    if (!take_any(&rest, "mK")) return false;
    *text = rest;
    return true;
}

static bool is_no_escape(char c) { return c != '\x1B'; }

slice prefix_strip_colours(slice line, field_list *memory) {
    if (!slice_contains(line, SLICE("\x1B"))) return line;
    buffer_clear(&memory->scratch);
    while (line.len) {
        buffer_append(&memory->scratch, take_all(&line, is_no_escape));
        if (!take_colour(&line) && take_any(&line, "\x1B")) buffer_byte(&memory->scratch, '\x1B');
    }
    return fields_keep_scratch(memory);
}
