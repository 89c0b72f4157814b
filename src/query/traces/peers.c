#include "query/traces/peers.h"

#include "base/text.h"

typedef enum {
    DB_SYSTEM_NAME,
    DB_SYSTEM,
    DB_NAMESPACE,
    DB_NAME,
    DB_QUERY_TEXT,
    DB_STATEMENT,
    MESSAGING_SYSTEM,
    DESTINATION_TEMPLATE,
    DESTINATION_NAME,
    DESTINATION,
    OPERATION_TYPE,
    OPERATION,
    OPERATION_NAME,
    RPC_SYSTEM_NAME,
    RPC_SYSTEM,
    HTTP_REQUEST_METHOD,
    HTTP_METHOD,
    SERVICE_PEER_NAME,
    PEER_SERVICE,
    SERVER_ADDRESS,
    NET_PEER_NAME,
    NETWORK_PEER_ADDRESS,
    SERVER_PORT,
    NET_PEER_PORT,
    NO_KEY,
} peer_key;
_Static_assert(NO_KEY == PEER_KEYS_MAX, "a list has room for every key");

#define KEY(name, its_uses)                                                                                            \
    { .term = {.field = TERM_RECORD_ATTRIBUTE, .key = SLICE_INIT(name)}, .uses = (its_uses) }

static const struct {
    filter_term term;
    unsigned uses;
} known_keys[PEER_KEYS_MAX] = {
    [DB_SYSTEM_NAME] = KEY("db.system.name", FOR_CATEGORY | FOR_PEER),
    [DB_SYSTEM] = KEY("db.system", FOR_CATEGORY | FOR_PEER),
    [DB_NAMESPACE] = KEY("db.namespace", FOR_PEER),
    [DB_NAME] = KEY("db.name", FOR_PEER),
    [DB_QUERY_TEXT] = KEY("db.query.text", FOR_CATEGORY | FOR_PEER),
    [DB_STATEMENT] = KEY("db.statement", FOR_CATEGORY | FOR_PEER),
    [MESSAGING_SYSTEM] = KEY("messaging.system", FOR_CATEGORY | FOR_PEER),
    [DESTINATION_TEMPLATE] = KEY("messaging.destination.template", FOR_PEER),
    [DESTINATION_NAME] = KEY("messaging.destination.name", FOR_PEER),
    [DESTINATION] = KEY("messaging.destination", FOR_PEER),
    [OPERATION_TYPE] = KEY("messaging.operation.type", FOR_PEER),
    [OPERATION] = KEY("messaging.operation", FOR_PEER),
    [OPERATION_NAME] = KEY("messaging.operation.name", FOR_PEER),
    [RPC_SYSTEM_NAME] = KEY("rpc.system.name", FOR_CATEGORY),
    [RPC_SYSTEM] = KEY("rpc.system", FOR_CATEGORY),
    [HTTP_REQUEST_METHOD] = KEY("http.request.method", FOR_CATEGORY),
    [HTTP_METHOD] = KEY("http.method", FOR_CATEGORY),
    [SERVICE_PEER_NAME] = KEY("service.peer.name", FOR_PEER),
    [PEER_SERVICE] = KEY("peer.service", FOR_PEER),
    [SERVER_ADDRESS] = KEY("server.address", FOR_PEER),
    [NET_PEER_NAME] = KEY("net.peer.name", FOR_PEER),
    [NETWORK_PEER_ADDRESS] = KEY("network.peer.address", FOR_PEER),
    [SERVER_PORT] = KEY("server.port", FOR_PEER),
    [NET_PEER_PORT] = KEY("net.peer.port", FOR_PEER),
};

/* Each list has the current spelling first. */
static const peer_key database_system[] = {DB_SYSTEM_NAME, DB_SYSTEM, NO_KEY};
static const peer_key database_name[] = {DB_NAMESPACE, DB_NAME, NO_KEY};
static const peer_key database_query[] = {DB_QUERY_TEXT, DB_STATEMENT, NO_KEY};
static const peer_key messaging_system[] = {MESSAGING_SYSTEM, NO_KEY};
static const peer_key messaging_name[] = {DESTINATION_TEMPLATE, DESTINATION_NAME, DESTINATION, NO_KEY};
static const peer_key messaging_operation[] = {OPERATION_TYPE, OPERATION, OPERATION_NAME, NO_KEY};
static const peer_key rpc_system[] = {RPC_SYSTEM_NAME, RPC_SYSTEM, NO_KEY};
static const peer_key http_method[] = {HTTP_REQUEST_METHOD, HTTP_METHOD, NO_KEY};
static const peer_key server_name[] = {SERVICE_PEER_NAME, PEER_SERVICE, SERVER_ADDRESS, NET_PEER_NAME, NO_KEY};
static const peer_key server_host[] = {SERVER_ADDRESS, NET_PEER_NAME, NETWORK_PEER_ADDRESS, NO_KEY};

/* What instrumentations and earlier conventions call a system, and the name that it is shown by. */
static const struct {
    slice spelling;
    const char *shown;
} system_aliases[] = {
    {SLICE_INIT("postgres"), "postgresql"},
    {SLICE_INIT("pg"), "postgresql"},
    {SLICE_INIT("pgsql"), "postgresql"},
    {SLICE_INIT("mysql2"), "mysql"},
    {SLICE_INIT("sqlite3"), "sqlite"},
    {SLICE_INIT("better-sqlite3"), "sqlite"},
    {SLICE_INIT("mssql"), "microsoft.sql_server"},
    {SLICE_INIT("sqlserver"), "microsoft.sql_server"},
    {SLICE_INIT("oracle"), "oracle.db"},
    {SLICE_INIT("db2"), "ibm.db2"},
    {SLICE_INIT("h2"), "h2database"},
    {SLICE_INIT("hanadb"), "sap.hana"},
    {SLICE_INIT("firebird"), "firebirdsql"},
    {SLICE_INIT("dynamodb"), "aws.dynamodb"},
    {SLICE_INIT("redshift"), "aws.redshift"},
    {SLICE_INIT("cosmosdb"), "azure.cosmosdb"},
    {SLICE_INIT("spanner"), "gcp.spanner"},
    {SLICE_INIT("AmazonSQS"), "aws_sqs"},
    {SLICE_INIT("aws.sqs"), "aws_sqs"},
};

/* ---- Keys ---- */

static peer_key key_named(slice name) {
    peer_key key = 0;
    while (key != NO_KEY && !slice_equal(name, known_keys[key].term.key)) key++;
    return key;
}

size_t peer_list_keys(peer_use use, const filter_term *out[static PEER_KEYS_MAX]) {
    size_t count = 0;
    for (size_t i = 0; i < PEER_KEYS_MAX; i++) {
        if (known_keys[i].uses & use) out[count++] = &known_keys[i].term;
    }
    return count;
}

peer_columns peer_find_columns(const column_block *b, peer_use use) {
    peer_columns found = {0};
    for (size_t i = 0; i < b->attribute_count; i++) {
        peer_key key = key_named(b->attribute_keys[i]->name);
        if (key == NO_KEY || !(known_keys[key].uses & use)) continue;
        found.all |= (attribute_set)1 << i;
        if (key == DB_QUERY_TEXT || key == DB_STATEMENT) found.of_queries |= (attribute_set)1 << i;
    }
    for (size_t i = 0; i < PEER_KEYS_MAX && !found.fields; i++) {
        if (known_keys[i].uses & use && block_may_have_other(b, &known_keys[i].term))
            found.fields = BLOCK_OTHER_ATTRIBUTES;
    }
    return found;
}

/* ---- One span ---- */

/* All that a span says of its peer. */
typedef struct {
    span_kind kind;
    const value *values[PEER_KEYS_MAX]; /* Each is NULL if the span lacks that key. */
} peer_facts;

static peer_facts facts_of(const record *span) {
    peer_facts facts = {.kind = span->kind};
    for (size_t i = 0; i < span->attribute_count; i++) {
        peer_key key = key_named(span->attributes[i]->key->name);
        if (key != NO_KEY && !facts.values[key]) facts.values[key] = &span->attributes[i]->value;
    }
    return facts;
}

/* Returns the first of these attributes that is a string and not empty, or else an empty text. */
static slice first_of(const peer_facts *span, const peer_key *keys) {
    for (; *keys != NO_KEY; keys++) {
        const value *found = span->values[*keys];
        if (found && value_string(*found).len) return value_string(*found);
    }
    return SLICE("");
}

static work_category category_of(const peer_facts *span) {
    if (span->kind == KIND_SERVER) return WORK_CODE;
    if (first_of(span, database_system).len || first_of(span, database_query).len) return WORK_DATABASE;
    if (first_of(span, messaging_system).len) return WORK_MESSAGING;
    if (span->kind != KIND_CLIENT) return WORK_CODE;
    if (first_of(span, rpc_system).len) return WORK_RPC;
    return first_of(span, http_method).len ? WORK_HTTP : WORK_CODE;
}

work_category peer_category(const record *span) {
    peer_facts facts = facts_of(span);
    return category_of(&facts);
}

static slice system_of(const peer_facts *span, const peer_key *keys) {
    slice system = first_of(span, keys);
    for (size_t i = 0; i < COUNT(system_aliases); i++) {
        slice spelling = system_aliases[i].spelling;
        if (system.len == spelling.len && slice_equal_nocase(system, spelling))
            return slice_of(system_aliases[i].shown);
    }
    return system;
}

/* A namespace may also give a schema after the database, or for SQL Server an instance before it. Only some drivers add
 * those. */
static slice database_of(const peer_facts *span, slice system) {
    slice namespace = first_of(span, database_name);
    size_t bar = slice_find(namespace, 0, SLICE("|"));
    if (bar == SLICE_NOT_FOUND) return namespace;
    if (slice_equal(system, SLICE("postgresql"))) return slice_head(namespace, bar);
    return slice_equal(system, SLICE("microsoft.sql_server")) ? slice_tail(namespace, bar + 1) : namespace;
}

static int64_t port_of(const peer_facts *span) {
    const value *port = span->values[SERVER_PORT] ? span->values[SERVER_PORT] : span->values[NET_PEER_PORT];
    if (!port) return 0;
    int64_t number = port->type == VALUE_INT ? port->integer : 0;
    if (port->type == VALUE_STRING && !text_to_i64(value_string(*port), &number)) return 0;
    return number;
}

/* The type of the operation is optional. Its name is the broker's own word, and these are the usual ones. */
static peer_flow messaging_flow(const peer_facts *span) {
    static const struct {
        const char *operation;
        peer_flow flow;
    } flows[] = {
        {"create", FLOW_PREPARED}, {"receive", FLOW_FETCHED}, {"poll", FLOW_FETCHED},  {"pull", FLOW_FETCHED},
        {"peek", FLOW_FETCHED},    {"process", FLOW_IN},      {"deliver", FLOW_IN},    {"consume", FLOW_IN},
        {"settle", FLOW_NONE},     {"ack", FLOW_NONE},        {"nack", FLOW_NONE},     {"modack", FLOW_NONE},
        {"reject", FLOW_NONE},     {"commit", FLOW_NONE},     {"complete", FLOW_NONE}, {"abandon", FLOW_NONE},
    };
    slice operation = first_of(span, messaging_operation);
    for (size_t i = 0; i < COUNT(flows); i++) {
        if (slice_equal_nocase(operation, slice_of(flows[i].operation))) return flows[i].flow;
    }
    return span->kind == KIND_CONSUMER ? FLOW_IN : FLOW_OUT;
}

peer peer_of(const record *row) {
    const peer_facts facts = facts_of(row), *span = &facts;
    peer other = {.category = category_of(span)};
    bool calls = span->kind == KIND_CLIENT || span->kind == KIND_PRODUCER;
    if (other.category == WORK_MESSAGING && (calls || span->kind == KIND_CONSUMER)) {
        other.flow = messaging_flow(span);
        other.system = system_of(span, messaging_system);
        other.name = first_of(span, messaging_name);
    } else if (other.category == WORK_DATABASE && calls) {
        other.flow = FLOW_OUT;
        other.system = system_of(span, database_system);
        other.name = database_of(span, other.system);
        other.host = first_of(span, server_host);
        other.port = port_of(span);
    } else if (calls) {
        other.name = first_of(span, server_name);
        other.flow = other.name.len ? FLOW_OUT : FLOW_NONE;
    }
    return other;
}
