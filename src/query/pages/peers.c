#include "query/pages/peers.h"

#include "base/text.h"

/* Each list has the current spelling first, and ends in NULL. */
static const char *const database_system[] = {"db.system.name", "db.system", NULL};
static const char *const database_name[] = {"db.namespace", "db.name", NULL};
static const char *const database_query[] = {"db.query.text", "db.statement", NULL};
static const char *const messaging_system[] = {"messaging.system", NULL};
static const char *const messaging_name[] = {"messaging.destination.template", "messaging.destination.name",
                                             "messaging.destination", NULL};
static const char *const messaging_operation[] = {"messaging.operation.type", "messaging.operation", NULL};
static const char *const rpc_system[] = {"rpc.system.name", "rpc.system", NULL};
static const char *const http_method[] = {"http.request.method", "http.method", NULL};
static const char *const server_name[] = {"service.peer.name", "peer.service", "server.address", "net.peer.name", NULL};
static const char *const server_host[] = {"server.address", "net.peer.name", "network.peer.address", NULL};

/* What instrumentations and earlier conventions call a system, and the name that it is shown by. */
static const struct {
    const char *spelling, *shown;
} system_aliases[] = {
    {"postgres", "postgresql"},
    {"pg", "postgresql"},
    {"pgsql", "postgresql"},
    {"mysql2", "mysql"},
    {"sqlite3", "sqlite"},
    {"better-sqlite3", "sqlite"},
    {"mssql", "microsoft.sql_server"},
    {"sqlserver", "microsoft.sql_server"},
    {"oracle", "oracle.db"},
    {"db2", "ibm.db2"},
    {"h2", "h2database"},
    {"hanadb", "sap.hana"},
    {"firebird", "firebirdsql"},
    {"dynamodb", "aws.dynamodb"},
    {"redshift", "aws.redshift"},
    {"cosmosdb", "azure.cosmosdb"},
    {"spanner", "gcp.spanner"},
    {"AmazonSQS", "aws_sqs"},
    {"aws.sqs", "aws_sqs"},
};

/* Returns the first of these attributes that is a string and not empty, or else an empty text. */
static slice first_of(const record *span, const char *const *keys) {
    for (value found; *keys; keys++) {
        if (record_find_attribute(span, slice_of(*keys), &found) && value_string(found).len) return value_string(found);
    }
    return SLICE("");
}

work_category peer_category(const record *span) {
    if (span->kind == KIND_SERVER) return WORK_CODE;
    if (first_of(span, database_system).len || first_of(span, database_query).len) return WORK_DATABASE;
    if (first_of(span, messaging_system).len) return WORK_MESSAGING;
    if (span->kind != KIND_CLIENT) return WORK_CODE;
    if (first_of(span, rpc_system).len) return WORK_RPC;
    return first_of(span, http_method).len ? WORK_HTTP : WORK_CODE;
}

static slice system_of(const record *span, const char *const *keys) {
    slice system = first_of(span, keys);
    for (size_t i = 0; i < COUNT(system_aliases); i++) {
        if (slice_equal_nocase(system, slice_of(system_aliases[i].spelling))) return slice_of(system_aliases[i].shown);
    }
    return system;
}

/* A namespace may also give a schema after the database, or for SQL Server an instance before it. Only some drivers add
 * those. */
static slice database_of(const record *span, slice system) {
    slice namespace = first_of(span, database_name);
    size_t bar = slice_find(namespace, 0, SLICE("|"));
    if (bar == SLICE_NOT_FOUND) return namespace;
    if (slice_equal(system, SLICE("postgresql"))) return slice_head(namespace, bar);
    return slice_equal(system, SLICE("microsoft.sql_server")) ? slice_tail(namespace, bar + 1) : namespace;
}

static int64_t port_of(const record *span) {
    value port;
    if (!record_find_attribute(span, SLICE("server.port"), &port) &&
        !record_find_attribute(span, SLICE("net.peer.port"), &port))
        return 0;
    int64_t number = port.type == VALUE_INT ? port.integer : 0;
    if (port.type == VALUE_STRING && !text_to_i64(value_string(port), &number)) return 0;
    return number;
}

/* The type of the operation is optional. Its name is the broker's own word, and these are the usual ones. */
static peer_flow messaging_flow(const record *span) {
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
    if (operation.len == 0) operation = first_of(span, (const char *const[]){"messaging.operation.name", NULL});
    for (size_t i = 0; i < COUNT(flows); i++) {
        if (slice_equal_nocase(operation, slice_of(flows[i].operation))) return flows[i].flow;
    }
    return span->kind == KIND_CONSUMER ? FLOW_IN : FLOW_OUT;
}

peer peer_of(const record *span) {
    peer other = {.category = peer_category(span)};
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
