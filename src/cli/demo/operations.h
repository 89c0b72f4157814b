/* operations.h: what the demo's services do, and whom they call to do it. */
#pragma once

#include "cli/synthetic/fleet.h"

/* clang-format off */
typedef enum {
    NO_OPERATION,
    /* Where traces start. */
    VIEW_HOME, VIEW_PRODUCT, VIEW_RESULTS, VIEW_ORDERS, ADD_TO_CART, PLACE_ORDER, LOG_IN, POST_REVIEW,
    REINDEX_PRODUCTS, EXPIRE_CARTS, SETTLE_PAYMENTS,
    /* What those call. */
    GET_SESSION, READ_SESSION, CREATE_SESSION, SELECT_USER, CHECK_PASSWORD,
    LIST_PRODUCTS, GET_PRODUCT, RESERVE_STOCK, READ_PRODUCT, SELECT_PRODUCTS, UPDATE_STOCK, APPLY_PRICES,
    GET_CART, ADD_ITEM, READ_CART, WRITE_CART, SWEEP_CARTS,
    CREATE_ORDER, LIST_ORDERS, INSERT_ORDER, SELECT_ORDERS, SELECT_ORDER_LINES,
    CHARGE, TAKE_CONNECTION, INSERT_CHARGE, SELECT_CHARGES, ASK_BANK,
    QUOTE, ASK_CARRIER, BOOK_PARCEL, INSERT_PARCEL,
    FIND_PRODUCTS, QUERY_INDEX, RANK_RESULTS, UPDATE_INDEX,
    LIST_REVIEWS, CREATE_REVIEW, SELECT_REVIEWS, INSERT_REVIEW,
    SEND_RECEIPT, RENDER_MAIL, ASK_MAIL_RELAY,
    RENDER_PAGE,
    OPERATION_COUNT,
} operation_id;
/* clang-format on */

typedef enum {
    /* These three are a service's own, and the others run in the service that calls them. */
    OP_ROUTE,    /* `name` is the method, a space and the route. */
    OP_CONSUMER, /* `name` is the topic. */
    OP_JOB,
    OP_CODE,
    OP_POSTGRES, /* `detail` is the statement. */
    OP_REDIS,    /* `detail` is the command. */
    OP_EXTERNAL, /* `name` is the method, and `detail` the host. */
} operation_kind;

typedef struct {
    const char *type;
    const char *message; /* A template, as for fleet_put_template. */
    const char *frame;
    int status; /* The status with which the routes above it answer. Below 500 it is the customer's trouble, and fails
                   none of them. */
    double chance;
    double wait_ms; /* How long the operation takes before it is thrown. */
} operation_fault;

#define OPERATION_CALLS_MAX 7

typedef struct {
    operation_kind kind;
    fleet_service service;
    const char *name, *detail;
    double median_ms; /* The time of its own work, without its calls. */
    operation_id calls[OPERATION_CALLS_MAX];
    const char *log; /* May be NULL. A template for what it says when it has done well. */
    operation_fault fault;
    double share;    /* Its share of the visitors' requests, if they make it. */
    double period_s; /* How often it runs, if it is a job. */
} operation;

extern const operation OPERATIONS[OPERATION_COUNT];

#define OPERATION_METHOD_BYTES 8

/* Splits the name of an OP_ROUTE: it copies the method, and returns the route. */
const char *operation_split_route(const operation *op, char method[static OPERATION_METHOD_BYTES]);
