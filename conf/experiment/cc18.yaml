# @package _global_
description: The OpenML-CC18 suite on its official folds (needs the internet; full takes days)
name: cc18
data: ${sized:[task:11,task:15,task:29,task:31,task:37,task:53],cc18}
learner: [tree, knn, lda, nb]
voting: [soft, hard]
