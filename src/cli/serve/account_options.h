/* account_options.h: reads the values of the settings for accounts, each into its field of accounts_settings. */
#pragma once

#include "cli/command/options.h"
#include "server/server.h"

option_parse option_email, option_password, option_projects, option_ingest_tokens, option_api_tokens, option_networks,
    option_header_name;
/* Only checks it. public_url_settle then makes it regular. */
option_parse option_public_url;

/* If only one of the public URL and the base path has a path, the other gets it too. */
bool public_url_settle(server_config *config, arena *memory, error *err);
