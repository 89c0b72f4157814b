#include "store/sqlite/part_verdict.h"

/* Whether there are summaries whose groups decide some term of the filter. */
static bool groups_may_decide(const scan *s) {
    for (size_t i = 0; i < s->filter->term_count; i++) {
        if (summary_group_decides(s->filter->terms[i], s->signal, (group_unknowns){0})) return true;
    }
    return false;
}

static bool decides_keys(const aggregate_summary *s, const part *p, const block_request *request) {
    for (size_t i = 0; i < request->key_count; i++) {
        if (!aggregate_summary_decides(s, p, request->keys[i])) return false;
    }
    return true;
}

/* `fitting` is the request if groups may serve it, and otherwise NULL. */
static bool read_summary(part_verdict *v, part_scan *ps, const part *p, blob_reader *blob, const block_request *fitting,
                         error *err) {
    aggregate_summary *s = &v->summary;
    if (!aggregate_summary_read_outline(s, p, blob, err) || !part_scan_report_keys(ps, &s->keys, err)) return false;
    const filter *f = ps->scan->filter;
    group_filter groups = {.matcher = &ps->feed.matcher};
    bool decides_any = false;
    for (size_t i = 0; i < f->term_count; i++) {
        groups.decided[i] = aggregate_summary_decides(s, p, f->terms[i]);
        decides_any |= groups.decided[i];
    }
    v->decides_keys = fitting && decides_keys(s, p, fitting);
    bool is_of_use = decides_any || (v->decides_keys && !f->root) || !part_has(p, BLOB_ROWS);
    if (!is_of_use) return true;

    if (!aggregate_summary_read_rest(s, blob, err)) return false;
    v->group_verdicts = ARENA_ARRAY(&ps->memory, verdict, s->group_count);
    if (!v->group_verdicts) return account_fail(ps->memory.account, err);
    v->overall = aggregate_summary_evaluate(s, &groups, fitting ? fitting->role : ROLE_NONE, v->group_verdicts);
    v->has_groups = fitting != NULL;
    return true;
}

bool part_verdict_find(part_verdict *out, part_scan *ps, const part *p, const block_request *request, error *err) {
    bool may_match;
    if (!part_scan_may_match(ps, p, &may_match, err)) return false;
    *out = (part_verdict){.overall = may_match ? VERDICT_MAYBE : VERDICT_NO};
    if (!may_match || !part_has(p, BLOB_SUMMARY)) return true;
    const block_request *fitting = request && block_request_fits_groups(request, ps->scan->signal) ? request : NULL;
    if (!(fitting && !ps->scan->filter->root) && !groups_may_decide(ps->scan)) return true;

    blob_reader blob;
    bool ok = blob_reader_open(&blob, ps->db, p->id, BLOB_SUMMARY, AGGREGATE_SECTIONS, &ps->memory, err) &&
              read_summary(out, ps, p, &blob, fitting, err);
    blob_reader_close(&blob);
    if (ok) return true;
    return part_scan_can_use_rows(ps, p, err);
}
