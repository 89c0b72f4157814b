pintail_module(alerts pintail_alerts_channels)
file(GLOB stages CONFIGURE_DEPENDS evaluation/*.c kinds/*.c settings/*.c state/*.c routes/*.c config/*.c runtime/*.c)
target_sources(pintail_alerts PRIVATE ${stages})
