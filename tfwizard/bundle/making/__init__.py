"""`tfwizard bundle`: gather all that a build downloads."""
