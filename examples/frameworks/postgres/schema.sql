CREATE TABLE shipments (n bigint NOT NULL);
CREATE TABLE handled (n bigint PRIMARY KEY);
