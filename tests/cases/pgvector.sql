-- on: postgres
SELECT id FROM embeddings ORDER BY embedding <-> '[1,1,0]' LIMIT 2
SELECT embedding <=> '[1,0,0]'::vector, embedding <#> '[1,0,0]'::vector(3), embedding <+> ARRAY[1, 0, 0]::vector FROM embeddings
SELECT 1 - (embedding <=> (SELECT embedding FROM embeddings WHERE id = 1)) AS similarity FROM embeddings
SELECT cosine_distance(embedding, embedding), l2_distance(embedding, '[0,0,0]'), vector_dims(embedding), embedding::halfvec FROM embeddings
SELECT binary_quantize(embedding) <~> B'101', binary_quantize(embedding) <%> B'101' FROM embeddings
SELECT avg(embedding), sum(embedding) FROM embeddings
