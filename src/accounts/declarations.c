#include "accounts/declarations.h"

#include <stdio.h>
#include <stdlib.h>

#include "accounts/internal.h"
#include "accounts/members.h"
#include "base/logger.h"

struct declarations {
    buffer tokens;   /* Holds a credential for each token. */
    buffer projects; /* Holds a project_id for each project. */
};

/* Each list is read twice: first with `a` NULL, which only checks it, and then to apply it. */
typedef bool item_reader(accounts *a, slice item, error *err);

static bool read_list(accounts *a, slice list, item_reader *read_item, error *err) {
    size_t number = 1;
    for (slice item; slice_next(&list, ',', &item); number++) {
        item = slice_trim(item);
        if (item.len && !read_item(a, item, err)) return error_wrap(err, "item %zu", number);
    }
    return true;
}

static bool declare_project(accounts *a, slice name, project *p, error *err) {
    *p = (project){0};
    if (!project_set_name(p, name, err)) return false;
    if (!a) return true;
    if (!projects_find(a->catalog, name, p)) {
        if (!projects_create(a->catalog, p, err)) return false;
        log_info("made the project %s, which the settings name", p->name);
    }
    if (!BUFFER_PUSH(&a->declared->projects, p->id)) return error_no_memory(err);
    return true;
}

static bool read_project(accounts *a, slice item, error *err) {
    project p;
    return declare_project(a, item, &p, err);
}

bool declarations_check_secret(slice secret, error *err) {
    bool plain = secret.len >= DECLARED_TOKEN_MIN_BYTES;
    for (size_t i = 0; plain && i < secret.len; i++) plain = secret.ptr[i] > ' ' && secret.ptr[i] <= '~';
    if (plain) return true;
    return error_fail(err, ERR_INVALID,
                      "a token must be at least %d ASCII characters, with no space; `openssl rand -hex 24` "
                      "makes a good one",
                      DECLARED_TOKEN_MIN_BYTES);
}

static bool split_token(slice item, const char *form, slice *owner, slice *secret, error *err) {
    size_t colon = slice_find(item, 0, SLICE(":"));
    if (colon == SLICE_NOT_FOUND) return error_fail(err, ERR_INVALID, "must be %s", form);
    *owner = slice_trim(slice_head(item, colon));
    *secret = slice_trim(slice_tail(item, colon + 1));
    return declarations_check_secret(*secret, err);
}

static bool declare_token(accounts *a, credential token, slice secret, error *err) {
    if (!a) return true;
    size_t count = BUFFER_COUNT(&a->declared->tokens, credential);
    token.digest = secret_digest_of(secret);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(BUFFER_ITEMS(&a->declared->tokens, credential)[i].digest.text, token.digest.text) == 0)
            return error_fail(err, ERR_INVALID, "this token is declared twice");
    }
    snprintf(token.id, sizeof token.id, "declared-%zu", count + 1);
    snprintf(token.name, sizeof token.name, "From the server's settings");
    token.created_ns = token.expires_ns = NEVER_NS;
    token.declared = true;
    if (!BUFFER_PUSH(&a->declared->tokens, token)) return error_no_memory(err);
    return true;
}

static bool read_ingest_token(accounts *a, slice item, error *err) {
    slice name, secret;
    project p;
    return split_token(item, "PROJECT:TOKEN", &name, &secret, err) && declare_project(a, name, &p, err) &&
           declare_token(a, (credential){.kind = CREDENTIAL_INGEST, .project = p.id}, secret, err);
}

static bool read_api_token(accounts *a, slice item, error *err) {
    slice name, secret;
    access_level role;
    if (!split_token(item, "ROLE:TOKEN", &name, &secret, err)) return false;
    if (!role_parse(name, &role, err)) return error_wrap(err, "the role");
    return declare_token(a, (credential){.kind = CREDENTIAL_API, .role = role}, secret, err);
}

bool declarations_check_projects(slice list, error *err) { return read_list(NULL, list, read_project, err); }
bool declarations_check_ingest_tokens(slice list, error *err) { return read_list(NULL, list, read_ingest_token, err); }
bool declarations_check_api_tokens(slice list, error *err) { return read_list(NULL, list, read_api_token, err); }

bool declarations_check(const accounts_settings *settings, error *err) {
    if (settings->proxy_user_header && settings->trusted_proxies.count == 0)
        return error_fail(err, ERR_INVALID, "--proxy-user-header needs --trusted-proxies, to say who may set it");
    if (settings->admin_password && !settings->admin_email)
        return error_fail(err, ERR_INVALID, "PINTAIL_ADMIN_PASSWORD needs PINTAIL_ADMIN_EMAIL");
    if (settings->admin_email && !settings->admin_password && !settings->proxy_user_header)
        return error_fail(err, ERR_INVALID, "PINTAIL_ADMIN_EMAIL needs PINTAIL_ADMIN_PASSWORD");
    return true;
}

/* The admin is made only while there is none: a password that was changed since must not come back, nor an admin who
 * was removed. */
static bool declare_admin(accounts *a, error *err) {
    const accounts_settings *settings = &a->config.settings;
    if (!settings->admin_email || accounts_have_admin(a)) return true;
    user admin = {.role = ACCESS_ADMIN};
    bool ok = user_set_email(&admin, slice_of(settings->admin_email), err);
    if (ok && settings->admin_password)
        ok = passwords_hash(&a->passwords, slice_of(settings->admin_password), &admin.password, err);
    if (!ok || !users_add(a, &admin, err)) return error_wrap(err, "cannot make the admin");
    log_info("made the admin %s", admin.email);
    return true;
}

static bool apply_list(accounts *a, const char *flag, const char *list, item_reader *read_item, error *err) {
    if (!list) return true;
    if (!read_list(a, slice_of(list), read_item, err)) return error_wrap(err, "%s", flag);
    return true;
}

bool declarations_apply(accounts *a, error *err) {
    const accounts_settings *settings = &a->config.settings;
    a->declared = calloc(1, sizeof *a->declared);
    if (!a->declared) return error_no_memory(err);
    return apply_list(a, "--projects", settings->projects, read_project, err) &&
           apply_list(a, "--ingest-tokens", settings->ingest_tokens, read_ingest_token, err) &&
           apply_list(a, "--api-tokens", settings->api_tokens, read_api_token, err) && declare_admin(a, err);
}

void declarations_destroy(declarations *d) {
    if (!d) return;
    buffer_free(&d->tokens);
    buffer_free(&d->projects);
    free(d);
}

const credential *declarations_find_token(const declarations *d, credential_kind kind, const secret_digest *digest) {
    for (size_t i = 0; i < BUFFER_COUNT(&d->tokens, credential); i++) {
        const credential *token = &BUFFER_ITEMS(&d->tokens, credential)[i];
        if (token->kind == kind && strcmp(token->digest.text, digest->text) == 0) return token;
    }
    return NULL;
}

bool declarations_list_tokens(const declarations *d, buffer *out, error *err) {
    buffer_append(out, buffer_slice(&d->tokens));
    return buffer_ok(out, err);
}

bool declarations_have_project(const declarations *d, project_id id) {
    for (size_t i = 0; i < BUFFER_COUNT(&d->projects, project_id); i++) {
        if (BUFFER_ITEMS(&d->projects, project_id)[i] == id) return true;
    }
    return false;
}
