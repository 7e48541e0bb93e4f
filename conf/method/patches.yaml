description: Random patches, which sample rows (half, unless set) and features
subspaces: true
rows: 0.5
