-- The tables of a SQLite store as Cloister 0.1.0 made them.
CREATE TABLE "kysely_migration" ("name" varchar(255) not null primary key, "timestamp" varchar(255) not null);
CREATE TABLE "kysely_migration_lock" ("id" varchar(255) not null primary key, "is_locked" integer default 0 not null);
CREATE TABLE "log_head" ("verifier_key" text not null primary key, "size" bigint not null, "frontier" blob not null, "checkpoint" text not null);
CREATE TABLE "leaves" ("position" integer not null primary key, "id" text not null unique, "at_ms" bigint not null, "kind" text not null, "principal" text, "model" text, "hash" blob not null, "salts" text, "statement" text not null);
CREATE TABLE "tree_nodes" ("level" integer not null, "position" bigint not null, "hash" blob not null, constraint "tree_nodes_key" primary key ("level", "position"));
CREATE TABLE "open_turns" ("id" text not null primary key, "owner" text not null, "entry" text not null, "statement" text not null);
CREATE TABLE "principals" ("id" text not null primary key, "workspace" text not null, "user" text not null, constraint "principals_name" unique ("workspace", "user"));
CREATE TABLE "api_keys" ("id" text not null primary key, "hash" text not null unique, "principal" text not null, "agent" text, "created_at_ms" bigint not null, "expires_at_ms" bigint, "revoked_at_ms" bigint);
CREATE TABLE "usage" ("workspace" text not null, "user" text not null, "day" text not null, "organization" text not null, "key" text not null, "model" text not null, "agent" text not null, "session" text not null, "input_tokens" bigint not null, "cached_tokens" bigint not null, "output_tokens" bigint not null, "cost_micros" bigint not null, "turns" bigint not null, constraint "usage_key" primary key ("workspace", "user", "day", "organization", "key", "model", "agent", "session"));
