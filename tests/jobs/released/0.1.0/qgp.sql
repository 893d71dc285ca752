BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('e5e7f827-a2da-441c-b358-a2f60e87215d','1',1798317126220,1798317126220,'qgp');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	label TEXT NOT NULL, 
	value DOUBLE NOT NULL, 
	PRIMARY KEY (name, label)
);
INSERT INTO "counters" VALUES('jobs','ready',2.0);
INSERT INTO "counters" VALUES('fit_seconds','',0.11065121500007535);
INSERT INTO "counters" VALUES('fits','0.1',2.0);
INSERT INTO "counters" VALUES('jobs','cancelled',1.0);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE idempotency_keys (
	digest TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	model_id TEXT NOT NULL, 
	PRIMARY KEY (digest), 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
INSERT INTO "idempotency_keys" VALUES('2a3b62b53ddb9f167b63d22202a360811ba78df015021f704d01ee9abad4169c','f124b17f556129b89c24bcea45d67298ea8b485df73818c4c1e11cfda4062d76',1798317128.1585271,'m_58b1c3da21d902384815');
CREATE TABLE models (
	serial INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	name TEXT, 
	status TEXT NOT NULL, 
	fraction DOUBLE NOT NULL, 
	stage TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	small BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	summary JSON NOT NULL, 
	input JSON NOT NULL, 
	artifact JSON, 
	UNIQUE (id)
);
INSERT INTO "models" VALUES(1,'m_02bf257b51a9b7d07244','live','ready',1.0,'done',1,1,1798317126.2838054,1798317127.8934381,'{"method": "qgp", "rows": 30, "target": "y", "features": [{"name": "x1", "type": "number", "low": 0.028319671145462966, "high": 0.997209935789211, "typical": 0.5943000301996968}, {"name": "x2", "type": "number", "low": 0.002738500170148095, "high": 0.9808353387762301, "typical": 0.38367755426188344}], "warnings": [], "fit_seconds": 0.06622236400005477, "diagnostics": {"tau": [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95], "pinball": [0.010334509608383053, 0.018168597888264696, 0.03295909323455349, 0.043052192714106575, 0.035179518956699754, 0.019013521116331623, 0.010812426161268807], "coverage": [0.06666666666666667, 0.1, 0.3333333333333333, 0.5666666666666667, 0.7333333333333333, 0.8666666666666667, 0.9666666666666667], "baseline_pinball": [0.03656744780676708, 0.06288362591118661, 0.12294064998229157, 0.1380484433956237, 0.10133632199391578, 0.052414449010856526, 0.02813585687223696], "relevance": {"x1": 0.9833380395725436, "x2": 0.016661960427456345}, "inputs": ["x1", "x2"], "hyperparameters": {"kernel": "squared_exponential", "lengths": [3.81014044454, 79.6727761028], "signal_variance": 5.28674963075, "noise_variance": 0.0910855035285}}, "error": null}','{"key": "m_02bf257b51a9b7d07244/training.joblib", "sha256": "4808561e036f91490dcc9a8e67d840584af69fc02a88858c7e7c3434cb415daf", "size": 2869}','{"key": "m_02bf257b51a9b7d07244/model-1.joblib", "sha256": "f37f2311e75e7f8e1f6915a4f4ba6fc2b74ad43c748b7ed15a20b8d23747de1a", "size": 11194}');
INSERT INTO "models" VALUES(2,'m_c4b31a3bbf96531569bc','live','ready',1.0,'done',1,1,1798317128.0007167,1798317128.0674937,'{"method": "auto", "rows": 30, "target": "y", "features": [{"name": "x1", "type": "number", "low": 0.028319671145462966, "high": 0.997209935789211, "typical": 0.5943000301996968}, {"name": "x2", "type": "number", "low": 0.002738500170148095, "high": 0.9808353387762301, "typical": 0.38367755426188344}], "warnings": [], "fit_seconds": 0.044428851000020586, "diagnostics": {"tau": [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95], "pinball": [0.011656333622452752, 0.02195622968112835, 0.04030054972958167, 0.05063416503109551, 0.03757911383032339, 0.018182675419728362, 0.01092226897771392], "coverage": [0.06666666666666667, 0.1, 0.26666666666666666, 0.5, 0.7333333333333333, 0.9333333333333333, 1.0], "baseline_pinball": [0.03656744780676708, 0.06288362591118661, 0.12294064998229157, 0.1380484433956237, 0.10133632199391578, 0.052414449010856526, 0.02813585687223696], "relevance": {"x1": 0.8946069565641949, "x2": 0.10539304343580524}, "inputs": ["x1", "x2"], "hyperparameters": {"members": [{"share": 1.0, "power": 1.0, "variances": {"smooth": 0.2664053201355835, "rough": 0.033101603490092966}, "noise": 0.05968311156636165, "support_points": 30, "local": false}], "neighbours_share": 0.0, "spikes": [], "discrete": false}}, "error": null}','{"key": "m_c4b31a3bbf96531569bc/training.joblib", "sha256": "2937a0aa4f92baa8dce617012d06cc0387c97fc39781757ac11850c9018ac78b", "size": 2869}','{"key": "m_c4b31a3bbf96531569bc/model-1.joblib", "sha256": "1b4edc4a29b56da35fbce3c8665b0e5c76e59262bcc8937b62b386d7f91c11e4", "size": 16493}');
INSERT INTO "models" VALUES(3,'m_37f3c3336ce08d09634d','next','running',0.0,'starting',1,1,1798317128.0900452,NULL,'{"method": "qgp", "rows": 30, "target": "y", "features": [{"name": "x1", "type": "number", "low": 0.028319671145462966, "high": 0.997209935789211, "typical": 0.5943000301996968}, {"name": "x2", "type": "number", "low": 0.002738500170148095, "high": 0.9808353387762301, "typical": 0.38367755426188344}], "warnings": [], "fit_seconds": null, "diagnostics": {}, "error": null}','{"key": "m_37f3c3336ce08d09634d/training.joblib", "sha256": "4808561e036f91490dcc9a8e67d840584af69fc02a88858c7e7c3434cb415daf", "size": 2869}',NULL);
INSERT INTO "models" VALUES(4,'m_58b1c3da21d902384815','next','queued',0.0,'queued',0,1,1798317128.1581001,NULL,'{"method": "qgp", "rows": 30, "target": "y", "features": [{"name": "x1", "type": "number", "low": 0.028319671145462966, "high": 0.997209935789211, "typical": 0.5943000301996968}, {"name": "x2", "type": "number", "low": 0.002738500170148095, "high": 0.9808353387762301, "typical": 0.38367755426188344}], "warnings": [], "fit_seconds": null, "diagnostics": {}, "error": null}','{"key": "m_58b1c3da21d902384815/training.joblib", "sha256": "4808561e036f91490dcc9a8e67d840584af69fc02a88858c7e7c3434cb415daf", "size": 2869}',NULL);
INSERT INTO "models" VALUES(5,'m_45a024cd008a33481a9e',NULL,'cancelled',0.0,'cancelled',0,1,1798317128.1703017,1798317128.1784923,'{"method": "qgp", "rows": 30, "target": "y", "features": [{"name": "x1", "type": "number", "low": 0.028319671145462966, "high": 0.997209935789211, "typical": 0.5943000301996968}, {"name": "x2", "type": "number", "low": 0.002738500170148095, "high": 0.9808353387762301, "typical": 0.38367755426188344}], "warnings": [], "fit_seconds": null, "diagnostics": {}, "error": null}','{"key": "m_45a024cd008a33481a9e/training.joblib", "sha256": "4808561e036f91490dcc9a8e67d840584af69fc02a88858c7e7c3434cb415daf", "size": 2869}',NULL);
CREATE TABLE names (
	serial INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	model_id TEXT NOT NULL, 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
INSERT INTO "names" VALUES(1,'live','m_02bf257b51a9b7d07244');
INSERT INTO "names" VALUES(2,'live','m_c4b31a3bbf96531569bc');
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('m_02bf257b51a9b7d07244',1,'attempt','gASJLg==',NULL,NULL,1798317126308,1798317127902,'py_pickle','qgp',1798317127904);
INSERT INTO "operation_outputs" VALUES('m_c4b31a3bbf96531569bc',1,'attempt','gASJLg==',NULL,NULL,1798317128013,1798317128072,'py_pickle','qgp',1798317128073);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('4E1710CCDCF2540D39134806BCFE5FC7','express',NULL,1,NULL,NULL,1,0,0.25,1798317126213,1798317126206,'qgp',NULL,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('B728E04A75437C0F6A7C2CB0AF5830A3','main',NULL,1,NULL,NULL,1,0,0.25,1798317126215,1798317126214,'qgp',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE sweeps (
	model_id TEXT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY (model_id)
);
INSERT INTO "sweeps" VALUES('m_02bf257b51a9b7d07244',1798320727.89782);
INSERT INTO "sweeps" VALUES('m_c4b31a3bbf96531569bc',1798320728.0693934);
INSERT INTO "sweeps" VALUES('m_37f3c3336ce08d09634d',1798320728.0866776);
INSERT INTO "sweeps" VALUES('m_58b1c3da21d902384815',1798320728.1545548);
INSERT INTO "sweeps" VALUES('m_45a024cd008a33481a9e',1798320728.1803858);
CREATE TABLE workers (
	id TEXT NOT NULL, 
	slots INTEGER NOT NULL, 
	beat_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "workers" VALUES('host-c3b04c52',1,1798317126.2435086);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_input" VALUES('m_02bf257b51a9b7d07244','gASVMgAAAAAAAAB9lCiMBGFyZ3OUjBZtXzAyYmYyNTdiNTFhOWI3ZDA3MjQ0lIWUjAZrd2FyZ3OUfZR1Lg==',1798317126288);
INSERT INTO "workflow_input" VALUES('m_c4b31a3bbf96531569bc','gASVMgAAAAAAAAB9lCiMBGFyZ3OUjBZtX2M0YjMxYTNiYmY5NjUzMTU2OWJjlIWUjAZrd2FyZ3OUfZR1Lg==',1798317128002);
INSERT INTO "workflow_input" VALUES('m_37f3c3336ce08d09634d','gASVMgAAAAAAAAB9lCiMBGFyZ3OUjBZtXzM3ZjNjMzMzNmNlMDhkMDk2MzRklIWUjAZrd2FyZ3OUfZR1Lg==',1798317128091);
INSERT INTO "workflow_input" VALUES('m_58b1c3da21d902384815','gASVMgAAAAAAAAB9lCiMBGFyZ3OUjBZtXzU4YjFjM2RhMjFkOTAyMzg0ODE1lIWUjAZrd2FyZ3OUfZR1Lg==',1798317128160);
INSERT INTO "workflow_input" VALUES('m_45a024cd008a33481a9e','gASVMgAAAAAAAAB9lCiMBGFyZ3OUjBZtXzQ1YTAyNGNkMDA4YTMzNDgxYTlllIWUjAZrd2FyZ3OUfZR1Lg==',1798317128171);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_output" VALUES('m_02bf257b51a9b7d07244','gAROLg==',NULL,1798317127908);
INSERT INTO "workflow_output" VALUES('m_c4b31a3bbf96531569bc','gAROLg==',NULL,1798317128075);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('m_02bf257b51a9b7d07244','SUCCESS','train',NULL,NULL,NULL,NULL,NULL,NULL,'host-c3b04c52',1798317126288,1798317127907,'1',NULL,NULL,NULL,1,'main',NULL,NULL,NULL,1798317126300,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1798317127907,'null',NULL,NULL,0,'qgp','625b78d0-1e1b-4608-a6c4-2351b4ee4c0d',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('m_c4b31a3bbf96531569bc','SUCCESS','train',NULL,NULL,NULL,NULL,NULL,NULL,'host-c3b04c52',1798317128001,1798317128074,'1',NULL,NULL,NULL,1,'main',NULL,NULL,NULL,1798317128011,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1798317128074,'null',NULL,NULL,0,'qgp','5e353d17-a81a-41c5-a549-9ca3b3ee549d',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('m_37f3c3336ce08d09634d','PENDING','train',NULL,NULL,NULL,NULL,NULL,NULL,'host-c3b04c52',1798317128091,1798317128098,'1',NULL,NULL,NULL,1,'main',NULL,NULL,NULL,1798317128098,NULL,0,NULL,NULL,'40b3bb81-59eb-43fb-bd64-63b62a5f46c4',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'qgp','e3a628b5-c8a8-4cde-9885-a32d630082ca',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('m_58b1c3da21d902384815','ENQUEUED','train',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798317128160,1798317128160,'1',NULL,NULL,NULL,0,'main',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'qgp','aaa73d88-d799-4578-b039-e1413aae02df',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('m_45a024cd008a33481a9e','CANCELLED','train',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798317128171,1798317128183,'1',NULL,NULL,NULL,0,'main',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1798317128183,'null',NULL,NULL,0,'qgp','6fdb3bf8-4ace-4a07-aac0-03e24e470ee8',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX ix_models_name ON models (name);
CREATE INDEX ix_models_status ON models (status);
CREATE INDEX ix_names_model_id ON names (model_id);
CREATE INDEX ix_names_name ON names (name);
CREATE INDEX ix_idempotency_keys_model_id ON idempotency_keys (model_id);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('models',5);
INSERT INTO "sqlite_sequence" VALUES('names',2);
COMMIT;
