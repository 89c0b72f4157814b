/* account_options.h: reads the values of the settings for accounts, each into its field of accounts_settings. */
#pragma once

#include "cli/command/options.h"
#include "server/server.h"

option_parse option_email, option_password, option_projects, option_ingest_tokens, option_api_tokens, option_networks,
    option_header_name;
/* This only checks the URL. account_options_resolve_public_url then puts it into its normal form. */
option_parse option_public_url;

/* Call this once all flags are read. If only one of the public URL and the base path has a path, the other gets it too.
 */
bool account_options_resolve_public_url(server_config *config, arena *memory, error *err);
