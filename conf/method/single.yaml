description: One model of the same learner on all rows and features
single: true
