#include "store/clickhouse/write/dimensions.h"

#include <stdlib.h>

#include "store/clickhouse/db/schema.h"

/* A longer value is left out, and a row that would have a longer text gets none. */
#define VALUE_MAX_BYTES 128
#define TEXT_MAX_BYTES 1536
#define MEMBER_MAX_BYTES (sizeof ",\"\":\"\"" + CH_DIMENSION_TAG_BYTES + 2 * (1 + VALUE_MAX_BYTES))
/* A key that has had this many values is left out at once. Until then, its texts only fill ClickHouse's dictionary. */
#define KEY_VALUES_MAX 1024
/* The texts are judged once there are this many, which is half of what one of ClickHouse's dictionaries holds. They
 * repeat enough if each has served this many rows on average. */
#define TEXTS_JUDGED 4096
#define ROWS_PER_TEXT_MIN 32
/* After this many rows every key gets another chance. */
#define ROWS_PER_CHOICE (UINT64_C(1) << 24)

/* Each of these two hash tables has linear probing, and is at most three quarters full. */
#define KEY_SLOTS 512
#define SEEN_SLOTS 16384
#define RECENT_KEY_BITS 8
/* A project's signal gets no dimensions while so many others have a choice, and each has used it in so many batches. */
#define CHOICES_MAX 64
#define IDLE_BATCHES_MAX 65536

typedef struct {
    char tag[CH_DIMENSION_TAG_BYTES]; /* It starts with NUL in an empty slot. */
    bool is_left_out;
    uint32_t values; /* How many it has had since the last judgement. */
} key_state;

/* Which keys of one project's signal are dimensions. */
typedef struct {
    project_id project;
    signal_kind signal;
    uint64_t last_batch, rows;
    bool has_given_up; /* Even without any value the texts would not repeat, so none are written. */
    key_state keys[KEY_SLOTS];
    size_t key_count;
    /* These are since the last judgement. `seen` has the hashes of texts, and of the values of keys. */
    struct {
        uint32_t seen[SEEN_SLOTS];
        size_t seen_count, texts, rows;
        bool is_void; /* A key has been left out meanwhile, so the texts so far say nothing of those to come. */
    } trial;
} choice;

struct ch_dimensions {
    choice *choices[CHOICES_MAX];
    uint64_t batches;
    choice *current; /* It is NULL if the batch has none. */
    /* The rows of a batch share their keys, so most are found by their address. */
    struct {
        const attribute_key *key;
        key_state *state;
    } recent[1 << RECENT_KEY_BITS];
    key_state unlisted; /* It stands for a key that the table has no room for. */
    char text[TEXT_MAX_BYTES + MEMBER_MAX_BYTES + 1];
};

ch_dimensions *ch_dimensions_create(void) { return calloc(1, sizeof(ch_dimensions)); }

void ch_dimensions_destroy(ch_dimensions *d) {
    if (!d) return;
    for (size_t i = 0; i < CHOICES_MAX; i++) free(d->choices[i]);
    free(d);
}

/* Returns the place of the batch's choice, or else an empty one, or else one that is idle, or else NULL. */
static choice **find_choice(ch_dimensions *d, const batch *b) {
    choice **oldest = d->choices;
    for (choice **c = d->choices; c < d->choices + CHOICES_MAX; c++) {
        if (!*c || ((*c)->project == b->project && (*c)->signal == b->signal)) return c;
        if ((*c)->last_batch < (*oldest)->last_batch) oldest = c;
    }
    return d->batches - (*oldest)->last_batch > IDLE_BATCHES_MAX ? oldest : NULL;
}

void ch_dimensions_begin(ch_dimensions *d, const batch *b) {
    memset(d->recent, 0, sizeof d->recent);
    d->batches++;
    choice **place = find_choice(d, b);
    if (place && !*place) *place = calloc(1, sizeof(choice));
    choice *c = d->current = place ? *place : NULL;
    if (!c) return;
    if (c->project != b->project || c->signal != b->signal || c->rows >= ROWS_PER_CHOICE) memset(c, 0, sizeof *c);
    c->project = b->project;
    c->signal = b->signal;
    c->last_batch = d->batches;
    c->rows += b->count;
}

/* ---- Writing a text ---- */

static key_state *find_key(ch_dimensions *d, slice name) {
    choice *c = d->current;
    d->unlisted.is_left_out = true;
    size_t at = ch_dimension_tag(name, d->unlisted.tag) % KEY_SLOTS;
    while (c->keys[at].tag[0] && memcmp(c->keys[at].tag, d->unlisted.tag, CH_DIMENSION_TAG_BYTES) != 0)
        at = (at + 1) % KEY_SLOTS;
    if (c->keys[at].tag[0]) return &c->keys[at];
    if (c->key_count == KEY_SLOTS / 4 * 3) return &d->unlisted;
    c->key_count++;
    memcpy(c->keys[at].tag, d->unlisted.tag, CH_DIMENSION_TAG_BYTES);
    return &c->keys[at];
}

static key_state *state_of(ch_dimensions *d, const attribute_key *key) {
    size_t slot = hash_pointer_slot(key, RECENT_KEY_BITS);
    if (LIKELY(d->recent[slot].key == key)) return d->recent[slot].state;
    key_state *state = find_key(d, key->name);
    if (state == &d->unlisted) return state;
    d->recent[slot].key = key;
    d->recent[slot].state = state;
    return state;
}

static bool has_value_written(const key_state *key, value v) {
    if (key->is_left_out || v.type == VALUE_MAP) return false;
    return ch_value_data(&v).len <= VALUE_MAX_BYTES;
}

static char *put_hex(char *out, uint8_t byte) {
    static const char digits[] = "0123456789abcdef";
    *out++ = digits[byte >> 4];
    *out++ = digits[byte & 15];
    return out;
}

static slice write_text(ch_dimensions *d, const record *row) {
    char *out = d->text;
    *out++ = '{';
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        const key_state *key = state_of(d, a->key);
        if (i > 0) *out++ = ',';
        *out++ = '"';
        out = mempcpy(out, key->tag, sizeof key->tag);
        out = mempcpy(out, "\":\"", 3);
        if (has_value_written(key, a->value)) {
            slice data = ch_value_data(&a->value);
            out = put_hex(out, (uint8_t)a->value.type);
            for (size_t at = 0; at < data.len; at++) out = put_hex(out, (uint8_t)data.ptr[at]);
        } else {
            out = put_hex(out, CH_LEFT_OUT);
        }
        *out++ = '"';
        if (out > d->text + TEXT_MAX_BYTES) return SLICE("");
    }
    *out++ = '}';
    return (slice){d->text, (size_t)(out - d->text)};
}

/* ---- Choosing ---- */

static bool trial_is_full(const choice *c) { return c->trial.seen_count == SEEN_SLOTS / 4 * 3; }

/* Returns whether the hash is new. */
static bool see(choice *c, uint64_t hash) {
    uint32_t mark = (uint32_t)(hash >> 32) | 1;
    size_t at = hash % SEEN_SLOTS;
    while (c->trial.seen[at] && c->trial.seen[at] != mark) at = (at + 1) % SEEN_SLOTS;
    if (c->trial.seen[at] || trial_is_full(c)) return false;
    c->trial.seen[at] = mark;
    c->trial.seen_count++;
    return true;
}

static void count_values(ch_dimensions *d, const record *row) {
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        key_state *key = state_of(d, a->key);
        if (!has_value_written(key, a->value)) continue;
        key->values += see(d->current, hash_seeded(ch_value_data(&a->value), (uint64_t)(key - d->current->keys)));
        if (key->values < KEY_VALUES_MAX) continue;
        key->is_left_out = true;
        key->values = 0;
        d->current->trial.is_void = true;
    }
}

static void judge(choice *c) {
    uint32_t most = 0;
    for (size_t i = 0; i < KEY_SLOTS; i++) most = MAX(most, c->keys[i].values);
    bool repeat_enough = c->trial.is_void || c->trial.rows >= c->trial.texts * ROWS_PER_TEXT_MIN;
    c->has_given_up = !repeat_enough && most <= 1;
    for (size_t i = 0; i < KEY_SLOTS; i++) {
        c->keys[i].is_left_out |= !repeat_enough && c->keys[i].values > most / 2;
        c->keys[i].values = 0;
    }
    memset(&c->trial, 0, sizeof c->trial);
}

slice ch_dimensions_of(ch_dimensions *d, const record *row) {
    choice *c = d->current;
    if (!c || c->has_given_up) return SLICE("");
    slice text = write_text(d, row);
    c->trial.rows++;
    if (LIKELY(!see(c, hash_bytes(text)))) return text;
    c->trial.texts++;
    if (text.len) count_values(d, row);
    if (c->trial.texts == TEXTS_JUDGED || trial_is_full(c)) judge(c);
    return text;
}
