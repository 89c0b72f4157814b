#include "cli/demo/operations.h"

/* clang-format off */
#define ROUTE(in, route, ms) .kind = OP_ROUTE, .service = FLEET_##in, .name = (route), .median_ms = (ms)
#define CONSUMER(in, topic, ms) .kind = OP_CONSUMER, .service = FLEET_##in, .name = (topic), .median_ms = (ms)
#define JOB(in, job, ms, period) \
    .kind = OP_JOB, .service = FLEET_##in, .name = (job), .median_ms = (ms), .period_s = (period)
#define CODE(what, ms) .kind = OP_CODE, .name = (what), .median_ms = (ms)
#define POSTGRES(what, ms, statement) .kind = OP_POSTGRES, .name = (what), .median_ms = (ms), .detail = (statement)
#define REDIS(verb, key) .kind = OP_REDIS, .name = (verb), .median_ms = 0.5, .detail = verb " " key
#define EXTERNAL(method, host, ms) .kind = OP_EXTERNAL, .name = (method), .detail = (host), .median_ms = (ms)

const operation OPERATIONS[OPERATION_COUNT] = {
    [VIEW_HOME] = {ROUTE(GATEWAY, "GET /", 2), .share = 0.14, .calls = {LIST_PRODUCTS, RENDER_PAGE}},
    [VIEW_PRODUCT] = {ROUTE(GATEWAY, "GET /products/{id}", 2), .share = 0.27,
        .calls = {GET_PRODUCT, LIST_REVIEWS, RENDER_PAGE}},
    [VIEW_RESULTS] = {ROUTE(GATEWAY, "GET /search", 2), .share = 0.16, .calls = {FIND_PRODUCTS, RENDER_PAGE}},
    [VIEW_ORDERS] = {ROUTE(GATEWAY, "GET /account/orders", 2), .share = 0.05,
        .calls = {GET_SESSION, LIST_ORDERS, RENDER_PAGE}},
    [ADD_TO_CART] = {ROUTE(GATEWAY, "POST /cart/items", 2), .share = 0.13, .calls = {GET_SESSION, ADD_ITEM}},
    [PLACE_ORDER] = {ROUTE(GATEWAY, "POST /checkout", 3), .share = 0.16, .calls = {GET_SESSION, CREATE_ORDER}},
    [LOG_IN] = {ROUTE(GATEWAY, "POST /login", 2), .share = 0.06, .calls = {CREATE_SESSION}},
    [POST_REVIEW] = {ROUTE(GATEWAY, "POST /products/{id}/reviews", 2), .share = 0.03,
        .calls = {GET_SESSION, CREATE_REVIEW}},
    [RENDER_PAGE] = {CODE("render page", 6)},

    [GET_SESSION] = {ROUTE(ACCOUNTS, "GET /sessions/{id}", 1), .calls = {READ_SESSION}},
    [CREATE_SESSION] = {ROUTE(ACCOUNTS, "POST /sessions", 2), .calls = {SELECT_USER, CHECK_PASSWORD},
        .log = "logged in from {ip}"},
    [READ_SESSION] = {REDIS("GET", "session:?")},
    [SELECT_USER] = {POSTGRES("SELECT users", 2, "SELECT id, password_hash FROM users WHERE email = $1")},
    [CHECK_PASSWORD] = {CODE("check password", 85)},

    [LIST_PRODUCTS] = {ROUTE(CATALOG, "GET /products", 3), .calls = {SELECT_PRODUCTS, APPLY_PRICES}},
    [GET_PRODUCT] = {ROUTE(CATALOG, "GET /products/{id}", 2), .calls = {READ_PRODUCT, APPLY_PRICES}},
    [RESERVE_STOCK] = {ROUTE(CATALOG, "POST /reservations", 2), .calls = {UPDATE_STOCK},
        .log = "reserved stock for order {id}",
        .fault = {.type = "com.shop.OutOfStockException",
                  .message = "The last unit went to another order while {id} was open",
                  .frame = "com.shop.catalog.Stock.reserve(Stock.java:74)",
                  .status = 409, .chance = 0.008}},
    [READ_PRODUCT] = {REDIS("GET", "product:?")},
    [SELECT_PRODUCTS] = {POSTGRES("SELECT products", 11,
        "SELECT id, name, price_cents FROM products WHERE listed ORDER BY sales DESC LIMIT $1")},
    [UPDATE_STOCK] = {POSTGRES("UPDATE stock", 4, "UPDATE stock SET units = units - $2 WHERE product_id = $1"),
        .fault = {.type = "org.postgresql.util.PSQLException",
                  .message = "ERROR: deadlock detected; process {n} waits for a ShareLock",
                  .frame = "org.postgresql.jdbc.PgStatement.execute(PgStatement.java:434)",
                  .status = 500, .chance = 0.003, .wait_ms = 1000}},
    [APPLY_PRICES] = {CODE("apply prices", 1.5),
        .fault = {.type = "java.lang.NullPointerException",
                  .message = "Cannot invoke \"Discount.percent()\" because \"discount\" is null",
                  .frame = "com.shop.catalog.Prices.apply(Prices.java:112)",
                  .status = 500}},

    [GET_CART] = {ROUTE(CART, "GET /carts/{id}", 1), .calls = {READ_CART}},
    [ADD_ITEM] = {ROUTE(CART, "POST /carts/{id}/items", 2), .calls = {READ_CART, GET_PRODUCT, WRITE_CART},
        .log = "added product {n} to cart {id}",
        .fault = {.type = "java.util.ConcurrentModificationException",
                  .message = "Cart {id} changed while it was priced",
                  .frame = "com.shop.cart.Cart.reprice(Cart.java:58)",
                  .status = 500, .chance = 0.004}},
    [EXPIRE_CARTS] = {JOB(CART, "expire carts", 40, 60), .calls = {SWEEP_CARTS, SWEEP_CARTS, SWEEP_CARTS},
        .log = "expired {n} abandoned carts"},
    [READ_CART] = {REDIS("HGETALL", "cart:?")},
    [WRITE_CART] = {REDIS("HSET", "cart:? ? ?")},
    [SWEEP_CARTS] = {REDIS("SCAN", "? MATCH cart:*")},

    [CREATE_ORDER] = {ROUTE(CHECKOUT, "POST /orders", 8),
        .calls = {GET_CART, RESERVE_STOCK, QUOTE, CHARGE, INSERT_ORDER, BOOK_PARCEL, SEND_RECEIPT},
        .log = "order {id} is placed"},
    [LIST_ORDERS] = {ROUTE(CHECKOUT, "GET /orders", 5), /* A query for each row, as someone always writes. */
        .calls = {SELECT_ORDERS, SELECT_ORDER_LINES, SELECT_ORDER_LINES, SELECT_ORDER_LINES, SELECT_ORDER_LINES,
                  SELECT_ORDER_LINES, SELECT_ORDER_LINES}},
    [INSERT_ORDER] = {POSTGRES("INSERT orders", 5, "INSERT INTO orders (id, user_id, total_cents) VALUES ($1, $2, $3)")},
    [SELECT_ORDERS] = {POSTGRES("SELECT orders", 14, "SELECT * FROM orders WHERE user_id = $1 ORDER BY placed_at DESC")},
    [SELECT_ORDER_LINES] = {POSTGRES("SELECT order_lines", 55, "SELECT * FROM order_lines WHERE order_id = $1")},

    [CHARGE] = {ROUTE(PAYMENTS, "POST /charges", 4), .calls = {TAKE_CONNECTION, ASK_BANK, INSERT_CHARGE},
        .log = "captured {n} cents for order {id}",
        .fault = {.type = "com.shop.PaymentDeclinedException",
                  .message = "The charge for order {id} was declined",
                  .frame = "com.shop.payments.Charges.capture(Charges.java:91)",
                  .status = 402, .chance = 0.015}},
    [SETTLE_PAYMENTS] = {JOB(PAYMENTS, "settle payments", 300, 180),
        .calls = {TAKE_CONNECTION, SELECT_CHARGES, ASK_BANK}, .log = "settled {n} charges in batch {id}"},
    [TAKE_CONNECTION] = {CODE("take connection", 0.3),
        .fault = {.type = "java.sql.SQLTransientConnectionException",
                  .message = "payments-pool - Connection is not available, request timed out after 3000ms",
                  .frame = "com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:181)",
                  .status = 503, .wait_ms = 3000}},
    [INSERT_CHARGE] = {POSTGRES("INSERT charges", 4, "INSERT INTO charges (id, order_id, cents) VALUES ($1, $2, $3)")},
    [SELECT_CHARGES] = {POSTGRES("SELECT charges", 120, "SELECT id, cents FROM charges WHERE settled_at IS NULL")},
    [ASK_BANK] = {EXTERNAL("POST", "bank.example.com", 120)},

    [QUOTE] = {ROUTE(SHIPPING, "POST /quotes", 3), .calls = {ASK_CARRIER}},
    [BOOK_PARCEL] = {CONSUMER(SHIPPING, "orders", 12), .calls = {ASK_CARRIER, INSERT_PARCEL},
        .log = "booked a parcel for order {id}"},
    [ASK_CARRIER] = {EXTERNAL("POST", "carrier.example.com", 60),
        .fault = {.type = "java.net.SocketTimeoutException",
                  .message = "Read timed out",
                  .frame = "java.base/sun.nio.ch.NioSocketImpl.timedRead(NioSocketImpl.java:278)",
                  .status = 504, .chance = 0.002, .wait_ms = 2000}},
    [INSERT_PARCEL] = {POSTGRES("INSERT parcels", 3, "INSERT INTO parcels (order_id, tracking_code) VALUES ($1, $2)")},

    [FIND_PRODUCTS] = {ROUTE(SEARCH, "GET /results", 3), .calls = {QUERY_INDEX, RANK_RESULTS},
        .log = "the query matched {n} products"},
    [REINDEX_PRODUCTS] = {JOB(SEARCH, "reindex products", 1200, 300),
        .calls = {LIST_PRODUCTS, UPDATE_INDEX, LIST_PRODUCTS, UPDATE_INDEX}, .log = "reindexed {n} products"},
    [QUERY_INDEX] = {POSTGRES("SELECT documents", 28,
        "SELECT product_id FROM documents WHERE words @@ plainto_tsquery($1) LIMIT $2")},
    [RANK_RESULTS] = {CODE("rank results", 18)},
    [UPDATE_INDEX] = {POSTGRES("UPDATE documents", 350,
        "UPDATE documents SET words = to_tsvector($2) WHERE product_id = $1")},

    [LIST_REVIEWS] = {ROUTE(REVIEWS, "GET /reviews", 2), .calls = {SELECT_REVIEWS}},
    [CREATE_REVIEW] = {ROUTE(REVIEWS, "POST /reviews", 9), .calls = {INSERT_REVIEW},
        .log = "review {id} waits for moderation"},
    [SELECT_REVIEWS] = {POSTGRES("SELECT reviews", 7, "SELECT stars, text FROM reviews WHERE product_id = $1 LIMIT $2")},
    [INSERT_REVIEW] = {POSTGRES("INSERT reviews", 4, "INSERT INTO reviews (product_id, stars, text) VALUES ($1, $2, $3)")},

    [SEND_RECEIPT] = {CONSUMER(NOTIFIER, "receipts", 4), .calls = {RENDER_MAIL, ASK_MAIL_RELAY},
        .log = "sent the receipt for order {id}"},
    [RENDER_MAIL] = {CODE("render mail", 15)},
    [ASK_MAIL_RELAY] = {EXTERNAL("POST", "mail.example.com", 170),
        .fault = {.type = "java.net.ConnectException",
                  .message = "Connection refused: {ip}",
                  .frame = "java.base/sun.nio.ch.Net.connect(Net.java:579)",
                  .status = 502, .chance = 0.006}},
};
/* clang-format on */

const char *operation_split_route(const operation *op, char method[static OPERATION_METHOD_BYTES]) {
    size_t length = strcspn(op->name, " ");
    assert(op->kind == OP_ROUTE && length < OPERATION_METHOD_BYTES);
    memcpy(method, op->name, length);
    method[length] = '\0';
    return op->name + length + 1;
}
