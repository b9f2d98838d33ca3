"""The passes of the fused engines, written once for one *lane*, which is a sample or an episode.

A table of activities has a row for the constant 1, for each input and for each neuron. To a pass,
`rows[i]` is a lane's value in row i. The cuda engine gives each thread one lane. The cpu engine
replaces the operations of `lanes` by its own, for which `rows[i]` is a vector of many lanes.

Barriers, fetching samples and the order of sums over lanes belong to each engine.
"""
