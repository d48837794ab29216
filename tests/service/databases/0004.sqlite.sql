BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE datasets (
	number INTEGER NOT NULL, 
	id VARCHAR(16) NOT NULL, 
	name TEXT NOT NULL, 
	file_key TEXT NOT NULL, 
	size_bytes BIGINT NOT NULL, 
	settings JSON NOT NULL, 
	report JSON NOT NULL, 
	created_at DOUBLE NOT NULL, task TEXT DEFAULT 'auto' NOT NULL, idempotency_key TEXT, request_digest TEXT, 
	CONSTRAINT pk_datasets PRIMARY KEY (number), 
	CONSTRAINT uq_datasets_id UNIQUE (id)
);
INSERT INTO "datasets" VALUES(1,'8ebc2be334a31cd9','data.npz','datasets/8ebc2be334a31cd9/data.npz',25130,'{"shrinkage": 0.1}','{"layout": ".npz file (samples in X, labels in y): 80 samples, each 1 matrix of 6\u00d76", "kind": "matrices", "shape": [80, 6, 6], "dtype": "float64", "sampling_rate": null, "samples": 80, "classes": {"left": 40, "right": 40}, "groups": {}, "split": {}, "matrix_size": 6, "channels": 1, "scale": {"min": 2.61650956071176, "median": 3.5051991805431832, "max": 4.57738364511455}, "rank": {"min": 6.0, "median": 6.0, "max": 6.0}, "condition": {"min": 16.463384708256843, "median": 27.93536858461991, "max": 44.22644288321447}, "duplicates": 0, "set_aside_count": 0, "set_aside": [], "warnings": [], "channel_names": [], "task": "classification", "target": null, "sessions": [{"subject": null, "session": null, "samples": 80, "runs": 1}], "labels_by_person": false, "questions": [], "rows": 6, "span": null}',1.79874469361300468438e+09,'auto',NULL,NULL);
CREATE TABLE events (
	job_id VARCHAR(16) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	"key" VARCHAR(64) NOT NULL, 
	sequence INTEGER NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (job_id, kind, "key"), 
	CONSTRAINT fk_events_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES('5b802705c1807292','notice','28cb3cc83c9e3c7f59a780f90e8a6849c7d667b5954dece58a07e642736b1357',1,'{"message": "The test part is 20 samples, stratified by class."}');
INSERT INTO "events" VALUES('5b802705c1807292','trial','0/0',2,'{"number": 0, "rung": 0, "origin": "simple", "description": "block 4 of 3\u00d73, block 8 of 2\u00d72; batch norm, log head", "architecture": {"format_version": 3, "views": [], "learners": [], "learner": null, "signal": null, "shrinkage": null, "samples": null, "max_channels": null, "network_share": 1.0, "other_networks": [], "cells": {}, "network": {"family": "spd", "cells": [], "nodes": 2, "channels": null, "reduced_size": null, "stem_sizes": [3, 2], "stem_channels": [4, 8], "full_stem": false, "shrinkage": 0.0, "batch_norm": "mean", "reeig_floor": 0.0001, "mean": "karcher", "karcher_steps": 1, "head": "log", "head_power": 0.5}, "matrix_size": 6, "recipe": {"train": {"optimiser": "adamw", "learning_rate": 0.003, "manifold_learning_rate": 0.05, "schedule": "cosine", "momentum": 0.0, "weight_decay": 0.1, "gradient_clip": 5.0, "batch_size": 32, "solve_head": true, "epochs": 1, "include_validation": true, "label_smoothing": 0.0}, "shrinkage": 0.1, "signal": null}, "filters": null, "stems": null, "domain_norm": false}, "parameters": 343, "folds": 2, "val_loss": 0.04877484911221982, "val_accuracy": 1.0, "fit_seconds": 0.012139795000166487, "at_seconds": 0.1623507399999653}');
INSERT INTO "events" VALUES('5b802705c1807292','epoch','train/1',3,'{"phase": "train", "epoch": 1, "train_loss": 0.004077651465195231, "train_accuracy": 1.0, "val_loss": null, "val_accuracy": null, "seconds": 0.006757713999832049}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','notice','28cb3cc83c9e3c7f59a780f90e8a6849c7d667b5954dece58a07e642736b1357',1,'{"message": "The test part is 20 samples, stratified by class."}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','notice','60275ce68f5a5045e9df62993b769afa32db50041f73e10fb33cf087ff7b23cc',2,'{"message": "The validation part is 20 samples of the training data, stratified by class."}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','alphas','0',3,'{"epoch": 0, "edges": {"reduction": [{"source": 0, "target": 2, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [-0.0007208424503915012, 3.918500442523509e-05, -0.0009361615520901978, -0.00033990314113907516, -0.0004331215168349445, 0.001026405836455524], "weights": [0.16617321968078613, 0.16693325340747833, 0.16595789790153503, 0.16655416786670685, 0.16646094620227814, 0.16792047023773193]}, {"source": 1, "target": 2, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.0018724350957199931, -0.0007756625418551266, 0.00012946876813657582, 4.602756962412968e-05, -0.0005727799143642187, -0.00042453367495909333], "weights": [0.16849327087402344, 0.16584517061710358, 0.16675031185150146, 0.16666686534881592, 0.1660480499267578, 0.1661963015794754]}, {"source": 0, "target": 3, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.00022672832710668445, -0.000958838383667171, 0.0019476457964628935, 0.0010077017359435558, -0.0001007181781460531, 0.00015408996841870248], "weights": [0.16651396453380585, 0.16532839834690094, 0.16823488473892212, 0.1672949343919754, 0.16618652641773224, 0.16644133627414703]}, {"source": 1, "target": 3, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.0012499328004196286, 0.00014085954171605408, 0.001375765772536397, 4.01867255277466e-05, -0.0004391157126519829, -0.00041186093585565686], "weights": [0.16759061813354492, 0.16648155450820923, 0.16771645843982697, 0.1663808822631836, 0.1659015715122223, 0.16592882573604584]}, {"source": 2, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [-0.0008217948488891125, -0.0016850221436470747, 2.3339334802585654e-05, 0.0007940122159197927, 0.00016385316848754883, 0.0006023276946507394], "weights": [0.16599875688552856, 0.16513553261756897, 0.16684389114379883, 0.16761456429958344, 0.1669844090938568, 0.16742287576198578]}], "normal": [{"source": 0, "target": 2, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [5.09125784446951e-05, 0.0009819037513807416, 0.0010871649719774723, 0.0017586569301784039, -0.0007669486221857369, -0.001382454065605998], "weights": [0.16642937064170837, 0.1673603653907776, 0.16746562719345093, 0.16813711822032928, 0.16561150550842285, 0.16499601304531097]}, {"source": 1, "target": 2, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [0.001056484179571271, -0.0009037986746989191, -0.00041962196701206267, -0.0017567906761541963, 0.0013248793547973037, -0.0002670610265340656], "weights": [0.16788412630558014, 0.1659238487482071, 0.16640803217887878, 0.16507086157798767, 0.16815252602100372, 0.1665605902671814]}, {"source": 0, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [0.00025167493731714785, -0.0015322068938985467, -0.00030773866456001997, 0.0005070095066912472, -0.00080740952398628, -0.0016581164672970772], "weights": [0.16750946640968323, 0.16572558879852295, 0.1669500470161438, 0.1677647978067398, 0.1664503812789917, 0.16559967398643494]}, {"source": 1, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [-0.0005857647629454732, -0.0004509460704866797, -0.0006996040465310216, -0.00027150168898515403, 0.001562613295391202, -0.00025160046061500907], "weights": [0.1661970317363739, 0.16633184254169464, 0.1660831868648529, 0.16651129722595215, 0.1683454066514969, 0.16653119027614594]}, {"source": 2, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [0.0001552494941279292, -0.0011842275271192193, -0.0002808718418236822, -0.0015912603121250868, 0.0024667102843523026, -0.00011730934056686237], "weights": [0.16691386699676514, 0.16557440161705017, 0.1664777547121048, 0.16516736149787903, 0.16922533512115479, 0.16664130985736847]}]}, "derived": {"reduction": [[{"operation": "skip_reduced", "source": 0}, {"operation": "max_pooling", "source": 1}], [{"operation": "max_pooling", "source": 0}, {"operation": "max_pooling", "source": 1}]], "normal": [[{"operation": "bimap_1", "source": 0}, {"operation": "bimap_2", "source": 1}], [{"operation": "bimap_2", "source": 1}, {"operation": "bimap_2", "source": 2}]]}, "views": {}, "heads": {}}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','epoch','search/1',4,'{"phase": "search", "epoch": 1, "train_loss": 0.6869746446609497, "train_accuracy": 0.55, "val_loss": 0.6900891661643982, "val_accuracy": 0.5, "seconds": 0.09329892499999914}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','alphas','1',5,'{"epoch": 1, "edges": {"reduction": [{"source": 0, "target": 2, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [-0.00012021561269648373, 0.0006397119723260403, -0.001532594207674265, -0.0009400708368048072, 0.0001664989977143705, 0.00042619454325176775], "weights": [0.16677318513393402, 0.16753311455249786, 0.16536080837249756, 0.16595333814620972, 0.16705989837646484, 0.16731959581375122]}, {"source": 1, "target": 2, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.0012777659576386213, -0.0013751573860645294, -0.0004733771493192762, -0.0005555970128625631, 3.419487620703876e-05, 0.00017473619664087892], "weights": [0.1680973321199417, 0.16544440388679504, 0.16634619235992432, 0.16626396775245667, 0.16685375571250916, 0.16699430346488953]}, {"source": 0, "target": 3, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.0008282419294118881, -0.00035838704206980765, 0.0013469301629811525, 0.0016069917473942041, -0.0006998353637754917, -0.0004458716430235654], "weights": [0.1671152412891388, 0.16592861711978912, 0.16763393580913544, 0.16789399087429047, 0.1655871570110321, 0.16584113240242004]}, {"source": 1, "target": 3, "operations": ["none", "average_pooling", "max_pooling", "bimap_1", "bimap_2", "skip_reduced"], "alphas": [0.0018503470346331596, 0.0007423909846693277, 0.0019744320306926966, -0.0005604330217465758, 0.00015990663086995482, -0.0010116749908775091], "weights": [0.16799119114875793, 0.16688323020935059, 0.1681152731180191, 0.1655804067850113, 0.16630074381828308, 0.1651291698217392]}, {"source": 2, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [-0.00021997105795890093, -0.002284637652337551, 0.0003813880612142384, 0.0013896343298256397, 0.0007636122172698379, 2.1412852220237255e-06], "weights": [0.16644133627414703, 0.16437667608261108, 0.16704270243644714, 0.16805094480514526, 0.16742491722106934, 0.16666345298290253]}], "normal": [{"source": 0, "target": 2, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [-0.0005606176564469934, 0.00038279604632407427, 0.00048489306936971843, 0.0011573430383577943, -0.0013698814436793327, -0.000781049660872668], "weights": [0.16622047126293182, 0.1671638786792755, 0.16726598143577576, 0.16793842613697052, 0.16541120409965515, 0.16600003838539124]}, {"source": 1, "target": 2, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [0.0016583653632551432, -0.0015040896832942963, -0.0010168233420699835, -0.0023569525219500065, 0.001925491145811975, -0.0008735259179957211], "weights": [0.16868628561496735, 0.16552384197711945, 0.16601110994815826, 0.16467097401618958, 0.16895341873168945, 0.1661543995141983]}, {"source": 0, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [-0.00035072953323833644, -0.0009318445227108896, -0.000908409187104553, 0.0011065881699323654, -0.00020837137708440423, -0.0022558190394192934], "weights": [0.16690737009048462, 0.16632625460624695, 0.16634969413280487, 0.16836468875408173, 0.16704973578453064, 0.16500228643417358]}, {"source": 1, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [1.5435332898050547e-05, -0.0010511456057429314, -9.936987771652639e-05, -0.000871996977366507, 0.002155384048819542, -0.0008525337907485664], "weights": [0.16679947078227997, 0.16573289036750793, 0.16668467223644257, 0.16591204702854156, 0.16893942654132843, 0.16593150794506073]}, {"source": 2, "target": 3, "operations": ["none", "weighted_pooling", "bimap_0", "bimap_1", "bimap_2", "skip"], "alphas": [0.0007548887515440583, -0.0017844624817371368, -0.0008816109038889408, -0.0009928942890837789, 0.003067648969590664, 0.0004839609900955111], "weights": [0.16731363534927368, 0.16477428376674652, 0.16567714512348175, 0.1655658632516861, 0.1696263998746872, 0.16704271733760834]}]}, "derived": {"reduction": [[{"operation": "average_pooling", "source": 0}, {"operation": "skip_reduced", "source": 1}], [{"operation": "max_pooling", "source": 1}, {"operation": "bimap_1", "source": 2}]], "normal": [[{"operation": "bimap_1", "source": 0}, {"operation": "bimap_2", "source": 1}], [{"operation": "bimap_2", "source": 1}, {"operation": "bimap_2", "source": 2}]]}, "views": {}, "heads": {}}');
INSERT INTO "events" VALUES('aefb3db6ba25d1c4','epoch','train/1',6,'{"phase": "train", "epoch": 1, "train_loss": 0.7075633406639099, "train_accuracy": 0.4666666666666667, "val_loss": null, "val_accuracy": null, "seconds": 0.009096554000279866}');
CREATE TABLE jobs (
	number INTEGER NOT NULL, 
	id VARCHAR(16) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	dataset_id VARCHAR(16), 
	dataset_name TEXT NOT NULL, 
	settings JSON NOT NULL, 
	preset TEXT NOT NULL, 
	seed BIGINT NOT NULL, 
	architecture JSON, 
	idempotency_key TEXT, 
	request_digest TEXT, 
	study JSON, 
	study_id VARCHAR(16), 
	slot JSON, 
	state VARCHAR(16) NOT NULL, 
	attempt INTEGER NOT NULL, 
	losses INTEGER NOT NULL, 
	checkpoint_attempt INTEGER, 
	worker TEXT, 
	lease_until DOUBLE, 
	last_event INTEGER NOT NULL, 
	progress JSON, 
	error TEXT, 
	summary JSON, 
	created_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	finished_at DOUBLE, data_id VARCHAR(16), name TEXT DEFAULT '' NOT NULL, note TEXT DEFAULT '' NOT NULL, is_finishing BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_jobs PRIMARY KEY (number), 
	CONSTRAINT uq_jobs_id UNIQUE (id), 
	CONSTRAINT uq_jobs_idempotency_key UNIQUE (idempotency_key), 
	CONSTRAINT fk_jobs_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id), 
	CONSTRAINT fk_jobs_study_id FOREIGN KEY(study_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "jobs" VALUES(1,'5b802705c1807292','search','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "search": {"epochs": 1}, "train": {"epochs": 1}, "baselines": "none", "race": {"trials": 1, "folds": 2, "tune_data": false}, "seed": 3}','auto',3,NULL,NULL,NULL,NULL,NULL,NULL,'succeeded',1,0,NULL,'host:1',NULL,3,NULL,NULL,'{"test_accuracy": 1.0, "test_r2": null, "parameters": 343, "returned": "searched network", "complete": true, "total_seconds": 0.23220693699977346}',1.79874469363601803776e+09,1.7987446947339801788e+09,1.79874469862400150296e+09,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(2,'08ea3efb19301ef8','search','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "preset": "paper", "baselines": "none", "device": "cuda:99"}','paper',0,NULL,NULL,NULL,NULL,NULL,NULL,'failed',1,0,NULL,'host:1',NULL,0,NULL,'device: cuda:99 is not available; torch finds 0 CUDA devices',NULL,1.7987446988579974174e+09,1.79874469974598288533e+09,1.79874469985099124909e+09,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(3,'29ee9ba9e47f511f','study','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "search": {"epochs": 1}, "train": {"epochs": 1}}','paper',0,NULL,NULL,NULL,'{"format_version": 3, "methods": [{"name": "own", "architecture": null, "rival": null, "settings": {}}], "architecture": null, "seeds": 1, "folds": null, "settings": {"data": {"shrinkage": 0.1}, "search": {"epochs": 1}, "train": {"epochs": 1}}, "protocol": null, "skipped": {}}',NULL,NULL,'succeeded',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,1.79874469988201117522e+09,1.79874470075700140002e+09,1.79874470111000680921e+09,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(4,'aefb3db6ba25d1c4','search','8ebc2be334a31cd9','data.npz','{"baselines": "none", "preset": "paper", "data": {"shrinkage": 0.1}, "search": {"epochs": 1}, "train": {"epochs": 1}, "seed": 0}','paper',0,NULL,NULL,NULL,NULL,'29ee9ba9e47f511f','{"method": "own", "seed": 0}','succeeded',1,0,NULL,'host:1',NULL,6,NULL,NULL,'{"test_accuracy": 0.45, "test_r2": null, "parameters": 1415, "returned": "searched network", "complete": true, "total_seconds": 0.24664061699968443}',1.79874469988398265839e+09,1.79874470075700140002e+09,1.79874470111000680921e+09,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(5,'2f8485330f2f0c4f','search','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "preset": "paper", "baselines": "none", "search": {"epochs": 1}, "train": {"epochs": 1}}','paper',0,NULL,NULL,NULL,NULL,NULL,NULL,'cancelled',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,1.79874470685501694684e+09,NULL,1.79874470688301920894e+09,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(6,'156e3e45417c089d','train','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "preset": "paper", "baselines": "none", "search": {"epochs": 1}, "train": {"epochs": 1}}','paper',0,'{"format_version": 3, "views": [], "learners": [], "learner": null, "signal": null, "shrinkage": null, "samples": null, "max_channels": null, "network_share": 1.0, "other_networks": [], "cells": {"reduction": [[{"operation": "bimap_2", "source": 1}, {"operation": "bimap_2", "source": 0}], [{"operation": "bimap_1", "source": 1}, {"operation": "bimap_2", "source": 0}]], "normal": [[{"operation": "skip", "source": 0}, {"operation": "skip", "source": 1}], [{"operation": "bimap_0", "source": 0}, {"operation": "bimap_1", "source": 2}]]}, "network": {"family": "spd", "cells": ["reduction", "normal"], "nodes": 2, "channels": null, "reduced_size": null, "stem_sizes": [], "stem_channels": null, "full_stem": true, "shrinkage": 0.0, "batch_norm": "mean", "reeig_floor": 0.0001, "mean": "karcher", "karcher_steps": 1, "head": "log", "head_power": 0.5}, "matrix_size": null, "recipe": null, "filters": null, "stems": null, "domain_norm": false}',NULL,NULL,NULL,NULL,NULL,'running',1,0,NULL,'host:1',1.79874473700601196285e+09,0,NULL,NULL,NULL,1.79874470689601445192e+09,1.79874470700601196294e+09,NULL,'8ebc2be334a31cd9','','',0);
INSERT INTO "jobs" VALUES(7,'448dee7b5654e0cc','search','8ebc2be334a31cd9','data.npz','{"data": {"shrinkage": 0.1}, "preset": "paper", "baselines": "none", "search": {"epochs": 1}, "train": {"epochs": 1}}','paper',0,NULL,'kept','ef3685e7a692dc0fb9bb2732d3ebb5f79386e2b7da477fabb23e46baf79353fb',NULL,NULL,NULL,'queued',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,1.79874470702600765224e+09,NULL,NULL,'8ebc2be334a31cd9','','',0);
CREATE TABLE logins (
	id VARCHAR(64) NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	CONSTRAINT pk_logins PRIMARY KEY (id)
);
CREATE TABLE "models" (
	number INTEGER NOT NULL, 
	id VARCHAR(16) NOT NULL, 
	job_id VARCHAR(16), 
	name TEXT NOT NULL, 
	adaptation JSON, 
	created_at DOUBLE NOT NULL, 
	adapted_from VARCHAR(16), 
	summary JSON, 
	CONSTRAINT pk_models PRIMARY KEY (number), 
	CONSTRAINT uq_models_id UNIQUE (id), 
	CONSTRAINT fk_models_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
CREATE TABLE tasks (
	number INTEGER NOT NULL, 
	id VARCHAR(16) NOT NULL, 
	job_id VARCHAR(16), 
	model_id VARCHAR(16), 
	kind VARCHAR(16) NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	result JSON, 
	problem JSON, 
	created_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	CONSTRAINT pk_tasks PRIMARY KEY (number), 
	CONSTRAINT uq_tasks_id UNIQUE (id), 
	CONSTRAINT fk_tasks_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_tasks_model_id FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_jobs_state ON jobs (state, number);
CREATE INDEX ix_jobs_study_id ON jobs (study_id);
CREATE INDEX ix_jobs_dataset_id ON jobs (dataset_id);
CREATE INDEX ix_events_sequence ON events (job_id, sequence);
CREATE UNIQUE INDEX ix_datasets_idempotency_key ON datasets (idempotency_key);
CREATE INDEX ix_models_job_id ON models (job_id);
CREATE INDEX ix_tasks_job_id ON tasks (job_id);
CREATE INDEX ix_tasks_model_id ON tasks (model_id);
COMMIT;
